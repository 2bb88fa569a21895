//! Writes YAML that people can read, and that reads back as the same value.

use interlock_json::{Json, WriteJson};

const LONGEST_FLOW: usize = 80;

/// `key: value`, at `indent`, with a comment after its first line.
pub(super) fn entry(
    out: &mut String,
    indent: usize,
    key: &str,
    value: &Json,
    comment: Option<&str>,
) {
    let comment = comment
        .map(|text| format!("  # {}", interlock_json::printable(text)))
        .unwrap_or_default();
    *out += &format!("{:indent$}{}:", "", scalar(key));
    match value {
        Json::Object(object) if !is_short(value) => {
            *out += &format!("{comment}\n");
            object
                .members()
                .iter()
                .for_each(|(key, value)| entry(out, indent + 2, key, value, None));
        }
        Json::Array(items) if !is_short(value) => {
            *out += &format!("{comment}\n");
            items.iter().for_each(|value| item(out, indent + 2, value));
        }
        _ => *out += &format!(" {}{comment}\n", flow(value)),
    }
}

fn item(out: &mut String, indent: usize, value: &Json) {
    match value {
        Json::Object(object) if !is_short(value) => {
            let start = out.len() + indent;
            object
                .members()
                .iter()
                .for_each(|(key, value)| entry(out, indent + 2, key, value, None));
            out.replace_range(start..=start, "-");
        }
        _ => *out += &format!("{:indent$}- {}\n", "", flow(value)),
    }
}

fn is_short(value: &Json) -> bool {
    fn width_after(value: &Json, width_left: usize) -> Option<usize> {
        match value {
            Json::Array(items) => items
                .iter()
                .try_fold(width_left.checked_sub(2)?, |width_left, item| {
                    width_after(item, width_left)
                }),
            Json::Object(object) => object.members().iter().try_fold(
                width_left.checked_sub(4)?,
                |width_left, (key, value)| {
                    width_after(value, width_left.checked_sub(key.len() + 2)?)
                },
            ),
            other => width_left.checked_sub(other.to_plain_text().len() + 2),
        }
    }
    width_after(value, LONGEST_FLOW).is_some()
}

fn flow(value: &Json) -> String {
    match value {
        Json::String(text) => scalar(text),
        Json::Array(items) => format!(
            "[{}]",
            items.iter().map(flow).collect::<Vec<_>>().join(", ")
        ),
        Json::Object(object) if object.is_empty() => "{}".into(),
        Json::Object(object) => {
            let members = object
                .members()
                .iter()
                .map(|(key, value)| format!("{}: {}", scalar(key), flow(value)));
            format!("{{ {} }}", members.collect::<Vec<_>>().join(", "))
        }
        other => other.to_raw().into_string(),
    }
}

/// Quoted unless no reader, of any version of YAML, could take it for anything but text.
fn scalar(text: &str) -> String {
    let is_word = ["null", "true", "false", "yes", "no", "on", "off", "y", "n"]
        .iter()
        .any(|word| text.eq_ignore_ascii_case(word));
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic() || "_/$".contains(c))
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || " _./$-()'".contains(c))
        && !text.ends_with(' ');
    if is_plain && !is_word {
        return text.into();
    }
    let escape = |c: char| match c {
        '\u{7f}'..='\u{a0}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
            format!("\\u{:04x}", u32::from(c))
        }
        _ => c.into(),
    };
    text.to_raw().as_str().chars().map(escape).collect()
}
