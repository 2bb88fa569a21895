//! Names for what is drafted.

use interlock_contract::words_of;

/// How the names of idempotency keys end, without their punctuation. A `dedup_key` is none: it often
/// names an alert that later calls act on.
const KEY_ENDINGS: [&str; 10] = [
    "idempotency",
    "idempotencykey",
    "idempotencyid",
    "idempotencytoken",
    "idempotencekey",
    "idempotentkey",
    "paypalrequestid",
    "repeatabilityrequestid",
    "clientrequesttoken",
    "idempotentrequestid",
];

pub(super) fn is_key_name(name: &str) -> bool {
    let name = words_of(name).concat();
    name == "clienttoken" || KEY_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// A tool's or a schema's name, of the characters that a catalog takes.
pub(super) fn legal_name(text: &str) -> String {
    let is_legal = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
    let characters = text.chars().map(|c| if is_legal(c) { c } else { '_' });
    characters.take(120).collect()
}

/// A plugin's name from any text.
pub fn plugin_name(text: &str) -> String {
    let words = text
        .split(|c: char| !c.is_ascii_alphanumeric())
        .map(str::to_ascii_lowercase);
    let is_filler = |word: &String| {
        !word.starts_with(|c: char| c.is_ascii_alphabetic())
            || ["mcp", "server", "servers", "api", "openapi", "swagger"].contains(&word.as_str())
    };
    Some(
        words
            .filter(|word| !is_filler(word))
            .take(3)
            .collect::<Vec<_>>()
            .join("_"),
    )
    .filter(|name| !name.is_empty())
    .unwrap_or("upstream".into())
}

/// `${PLUGIN_WHAT}`, without the braces.
pub fn variable_name(plugin: &str, what: &str) -> String {
    let words = plugin
        .split(|c: char| !c.is_ascii_alphanumeric())
        .map(String::from)
        .chain(words_of(what));
    words
        .filter(|word| word.is_ascii())
        .collect::<Vec<_>>()
        .join("_")
        .to_ascii_uppercase()
}
