//! A request that comes from the program that started this process, and so needs no credential.

use interlock_engine::Context;
use interlock_json::Object;

/// Put it among a request's extensions. None that comes over the network has one.
#[derive(Clone)]
pub struct Vouched {
    /// Whose call it is.
    pub tenant: String,
    /// The user, or on an admin route the operator.
    pub subject: String,
    /// What the program says of that user.
    pub claims: Object,
    /// It reaches the capability of each call that the request makes.
    pub context: Context,
}

impl Vouched {
    pub(crate) fn of(head: &http::request::Parts) -> Option<&Self> {
        head.extensions.get()
    }

    pub(crate) fn context_of(head: &http::request::Parts) -> Option<Context> {
        Some(Vouched::of(head)?.context.clone())
    }
}
