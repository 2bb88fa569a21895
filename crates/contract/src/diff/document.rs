//! What a whole schema document decides: its draft, and where its references lead.

use interlock_json::{Json, Object};
use percent_encoding::percent_decode_str;

/// Only a pointer is followed, and only in a document in which no `$id` could move its start.
pub(super) fn resolve<'a>(document: &'a Json, schema: &Json) -> Option<&'a Json> {
    fn has_id(value: &Json) -> bool {
        value.text("$id").is_some() || children(value).any(has_id)
    }
    fn children(value: &Json) -> impl Iterator<Item = &Json> {
        let members = value
            .as_object()
            .map_or(&[][..], Object::members)
            .iter()
            .map(|(_, value)| value);
        members.chain(value.as_array().unwrap_or_default())
    }
    let pointer = percent_decode_str(schema.text("$ref")?.strip_prefix('#')?)
        .decode_utf8()
        .ok()?;
    document.pointer(&pointer).filter(|_| {
        (pointer.is_empty() || pointer.starts_with('/')) && !children(document).any(has_id)
    })
}

pub(super) fn draft(document: &Json) -> u32 {
    let declared = document.text("$schema").unwrap_or_default();
    [
        ("draft-04", 4),
        ("draft-06", 6),
        ("draft-07", 7),
        ("2019-09", 2019),
    ]
    .iter()
    .find(|(name, _)| declared.contains(name))
    .map_or(2020, |(_, draft)| *draft)
}
