//! Following `$ref` within one document.

use interlock_json::Json;
use percent_encoding::percent_decode_str;

/// `None` for a reference to another file, which is never fetched.
pub(super) fn target<'a>(document: &'a Json, reference: &str) -> Option<&'a Json> {
    let pointer = reference
        .strip_prefix('#')
        .filter(|pointer| pointer.starts_with('/'))?;
    document.pointer(&percent_decode_str(pointer).decode_utf8().ok()?)
}

/// What a chain of references ends in. One that cannot be followed stays.
pub(super) fn resolved<'a>(document: &'a Json, value: &'a Json) -> &'a Json {
    std::iter::successors(Some(value), |value| target(document, value.text("$ref")?))
        .take(32)
        .last()
        .unwrap_or(value)
}
