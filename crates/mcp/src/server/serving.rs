//! One request while it is worked on, and what comes of it.

use std::sync::Arc;

use interlock_json::ObjectWriter;

use super::hub::Hub;
use super::tools::{Offer, Tools};
use crate::message::{Request, RpcError};
use crate::peer::Peer;

/// One request, while it is worked on.
pub(super) struct Serving<'a> {
    pub tools: &'a Arc<dyn Tools>,
    pub request: &'a Request<'a>,
    pub peer: &'a Arc<Peer>,
    /// Held to the end, so that no reload stops a server under the request.
    pub offer: Offer,
    pub hub: &'a Hub,
}

impl Serving<'_> {
    /// For a list that is given whole, and so with no cursor.
    pub fn refuse_cursor(&self) -> Result<(), RpcError> {
        // Some legacy clients ask for the first page with an empty one.
        let is_none = |cursor: &str| cursor == "\"\"" && !self.peer.profile.version.is_modern();
        match self.request.params.given("cursor") {
            Some(cursor) if !is_none(cursor.text()) => Err(RpcError::invalid_params(
                "This gateway gave no such cursor. Ask without one: the list has one page.",
            )),
            _ => Ok(()),
        }
    }

    /// What a caller is shown depends on who asks, and on a catalog that can change.
    pub fn uncached(&self, fields: ObjectWriter) -> ObjectWriter {
        if self.peer.profile.version.is_modern() {
            fields.field("ttlMs", 0).field("cacheScope", "private")
        } else {
            fields
        }
    }
}
