//! Text as PostgreSQL can hold it.

use std::borrow::Cow;

/// PostgreSQL's text has no NUL, and one in a tool's name must not fail a whole batch.
pub(super) fn column(text: &str) -> Cow<'_, str> {
    if text.contains('\0') {
        text.replace('\0', "\u{fffd}").into()
    } else {
        text.into()
    }
}
