//! One request while it is worked on, and what comes of it.

use std::sync::Arc;

use interlock_json::{ObjectWriter, RawJson};
use tokio_util::sync::CancellationToken;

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
    pub closing: &'a CancellationToken,
}

/// A result, and its receipt.
pub(super) type Outcome = Result<(RawJson, Option<String>), RpcError>;

impl Serving<'_> {
    /// What a caller is shown depends on who asks, and on a catalog that can change.
    pub fn uncached(&self, fields: ObjectWriter) -> ObjectWriter {
        if self.peer.profile.version.is_modern() {
            fields.field("ttlMs", 0).field("cacheScope", "private")
        } else {
            fields
        }
    }
}
