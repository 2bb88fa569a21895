//! What is kept of a stream in order to end it without its calls.

use std::collections::BTreeMap;

use interlock_json::RawJson;

#[derive(Default)]
pub(crate) struct Responses {
    /// The response as it was last stated, less its output.
    pub(super) response: Option<RawJson>,
    /// The finished items that are no calls, for a stream that never states its output.
    pub(super) items: BTreeMap<u64, RawJson>,
    /// Where each item stands, by its ids, for a server that does not say.
    pub(super) places: BTreeMap<String, u64>,
    /// One more than the highest index of an item.
    pub(super) length: u64,
    /// The number of the first event after those that have passed.
    pub(super) next_number: u64,
    /// For each call, whether its item was last said to be complete.
    pub(super) is_complete: BTreeMap<Option<u64>, bool>,
}
