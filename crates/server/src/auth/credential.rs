//! What a credential can stand for, and where a request carries one.

use std::sync::Arc;

use http::HeaderMap;
use http::header::AUTHORIZATION;
use interlock_json::Object;

use super::operator::Operator;

#[derive(Clone)]
pub(crate) enum Credential {
    Caller(Arc<Grant>),
    Operator(Operator),
    Monitor,
}

pub(crate) struct Grant {
    pub tenant: String,
    pub subject: String,
    /// `None` for all of them.
    pub agents: Option<Vec<String>>,
    pub claims: Object,
    /// It may name the user for whom it calls.
    pub is_delegate: bool,
    /// It is a delegate with no tenant of its own.
    pub may_name_tenant: bool,
}

pub(crate) fn bearer(headers: &HeaderMap) -> Option<&str> {
    let mut values = headers.get_all(AUTHORIZATION).iter();
    let only = values.next()?;
    if values.next().is_some() {
        return None;
    }
    let (scheme, token) = only.to_str().ok()?.split_once(' ')?;
    scheme
        .eq_ignore_ascii_case("bearer")
        .then_some(token.trim())
}
