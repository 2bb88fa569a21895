//! What an unquoted YAML scalar means. As in YAML 1.2, `no` and dates are text.

use interlock_json::{Json, parse};

pub(super) fn resolve(text: &str) -> Json {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Json::Null,
        "true" | "True" | "TRUE" => Json::Bool(true),
        "false" | "False" | "FALSE" => Json::Bool(false),
        _ => number(text).unwrap_or_else(|| text.into()),
    }
}

/// Digits with a leading zero stay text: they are an id far more often than a number.
fn number(text: &str) -> Option<Json> {
    for (prefix, radix) in [("0x", 16), ("0o", 8)] {
        if let Some(digits) = text
            .strip_prefix(prefix)
            .filter(|digits| !digits.starts_with(['+', '-']))
        {
            return i64::from_str_radix(digits, radix).ok().map(Json::from);
        }
    }
    let (sign, digits) = match text.strip_prefix('-') {
        Some(digits) => ("-", digits),
        None => ("", text.strip_prefix('+').unwrap_or(text)),
    };
    if !digits.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
        return None;
    }
    let zero = if digits.starts_with('.') { "0" } else { "" };
    parse(&format!("{sign}{zero}{digits}"), 1).ok()
}
