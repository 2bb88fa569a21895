//! Text as PostgreSQL can hold it.

use std::borrow::Cow;

use interlock_ledger::Term;

/// PostgreSQL's text has no NUL, and one in a tool's name must not fail a whole batch.
pub(super) fn column(text: &str) -> Cow<'_, str> {
    if text.contains('\0') {
        text.replace('\0', "\u{fffd}").into()
    } else {
        text.into()
    }
}

/// An `integer[]`, as text.
pub(super) fn term_array(terms: &[Term]) -> String {
    let numbers = terms
        .iter()
        .map(|term| i32::from_be_bytes(term.0).to_string());
    format!("{{{}}}", Vec::from_iter(numbers).join(","))
}
