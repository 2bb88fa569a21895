//! An argument that is a file: its text, or `{ filename, content_type, text | base64 }`.

use base64::prelude::{BASE64_STANDARD, Engine};
use interlock_json::Json;

/// The files of an argument, which may be a list of them.
pub(super) fn files_in(argument: &Json) -> &[Json] {
    match argument {
        Json::Null => &[],
        Json::Array(files) => files,
        one => std::slice::from_ref(one),
    }
}

/// `None` unless `file` is one.
pub(super) fn content_of(file: &Json) -> Option<Vec<u8>> {
    match (file.as_str().or(file.text("text")), file.text("base64")) {
        (Some(text), None) => Some(text.into()),
        (None, Some(base64)) => BASE64_STANDARD.decode(base64).ok(),
        _ => None,
    }
}
