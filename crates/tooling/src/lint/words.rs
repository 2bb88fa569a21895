//! What both kinds of rule on a tool ask about its words.

use interlock_json::Json;

/// Whether `word` is among those of `list`, which spaces separate.
pub(super) fn is_among(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|known| known == word)
}

pub(super) fn is_free_string(schema: &Json) -> bool {
    schema.text("type").is_none_or(|kind| kind == "string")
        && ["enum", "const", "pattern", "format", "$ref"]
            .iter()
            .all(|limit| schema.get(limit).is_none())
}
