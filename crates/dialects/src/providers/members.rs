//! Reading the members of a reply or an event.

use interlock_json::{Members, Raw};

/// The members of a value that is absent, null or an object. `None` for any other, and for an object
/// with a repeated key, in which a call could hide.
pub(super) fn object(value: Option<Raw<'_>>) -> Option<Members<'_>> {
    value
        .filter(|value| !value.is_null())
        .map_or(Some(Members::default()), Raw::members)
}

/// As [`object`], for a list of objects.
pub(super) fn objects(value: Option<Raw<'_>>) -> Option<Vec<Members<'_>>> {
    let items = value
        .filter(|value| !value.is_null())
        .map_or(Some(Vec::new()), Raw::items)?;
    items.into_iter().map(|item| object(Some(item))).collect()
}

/// Some servers put an empty `error` in every event.
pub(crate) fn is_error(event: &Members) -> bool {
    is_kind(event, "error")
        || event
            .given("error")
            .is_some_and(|error| !matches!(error.text(), "\"\"" | "false" | "0" | "{}" | "[]"))
}

pub(super) fn is_kind(members: &Members, kind: &str) -> bool {
    members.string("type").is_some_and(|found| found == kind)
}

/// Google's JSON has two spellings: that of the wire, and that of its Python SDK's dumps.
pub(crate) fn either<'a>(members: &Members<'a>, camel: &str, snake: &str) -> Option<Raw<'a>> {
    members.given(camel).or_else(|| members.given(snake))
}
