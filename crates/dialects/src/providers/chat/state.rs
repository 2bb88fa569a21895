//! What is kept of a stream in order to end it without its calls.

use std::collections::BTreeSet;

use interlock_json::RawJson;

#[derive(Default)]
pub(crate) struct Chat {
    pub(super) envelope: Option<RawJson>,
    /// The choices of which the client has been given the role, and some text.
    pub(super) have_role: BTreeSet<u64>,
    pub(super) have_text: BTreeSet<u64>,
    /// A client would not join some fragment as we did.
    pub(super) has_odd_fragments: bool,
}
