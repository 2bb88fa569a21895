//! Who may use a gateway, and whom it tells when a call needs a person.

use crate::event_type::EventType;
use crate::template::Template;

/// The catalog's `auth`: the credentials that a gateway accepts.
#[derive(Clone, Debug)]
pub struct Auth {
    /// The keys of callers, operators and monitors.
    pub keys: Vec<Key>,
    /// Set if callers may also show an identity provider's token.
    pub jwt: Option<Jwt>,
    /// The addresses under which clients reach the gateway.
    pub public_urls: Vec<Template>,
}

/// A bearer key, of which the catalog holds only the hash.
#[derive(Clone, Debug)]
pub struct Key {
    /// Whose it is. For a caller, this is its subject.
    pub name: String,
    /// The key's hash, as 64 hex digits.
    pub sha256: Template,
    /// What it permits.
    pub holder: Holder,
}

/// The kind of party that a key belongs to.
#[derive(Clone, Debug)]
pub enum Holder {
    /// It may make calls.
    Caller {
        /// The tenant that it calls for. `None` is `default`.
        tenant: Option<Template>,
        /// The agents that it may use. `None` is all of them.
        agents: Option<Vec<String>>,
    },
    /// It may use the admin routes and the console.
    Operator,
    /// It may read the metrics, and nothing else.
    Monitor,
}

/// The identity provider whose tokens callers may show.
#[derive(Clone, Debug)]
pub struct Jwt {
    /// What a token's `iss` must be.
    pub issuer: Template,
    /// What a token's `aud` must include.
    pub audience: Template,
    /// Where the provider publishes its public keys.
    pub jwks_url: Template,
    /// The claim that names the tenant. Without it, every token has the tenant `default`.
    pub tenant_claim: Option<String>,
    /// The claim that lists the permitted agents. Without it, all are permitted.
    pub agents_claim: Option<String>,
}

/// Where to post when a call needs a person.
#[derive(Clone, Debug)]
pub struct Webhook {
    /// The address that is posted to.
    pub url: Template,
    /// The key with which each post is signed.
    pub secret: Template,
    /// What it is told of.
    pub events: Vec<EventType>,
}
