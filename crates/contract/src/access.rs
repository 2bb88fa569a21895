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
    /// Set if people sign in to the console with an identity provider.
    pub oidc: Option<Oidc>,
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
        /// It may name the user for whom it calls.
        is_delegate: bool,
    },
    /// It may use the admin routes and the console.
    Operator {
        /// The groups that an approval's `by` can name.
        groups: Vec<String>,
        /// The tenants that it sees. `None` is all of them.
        tenants: Option<Vec<String>>,
    },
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

/// The identity provider with which people sign in to the console.
#[derive(Clone, Debug)]
pub struct Oidc {
    /// Where its discovery document is.
    pub issuer: Template,
    /// The gateway's name there.
    pub client_id: Template,
    /// `None` for a public client.
    pub client_secret: Option<Template>,
    /// The claim that lists a person's groups.
    pub groups_claim: String,
    /// The claim that lists the tenants that a person sees. Without it, all are seen.
    pub tenants_claim: Option<String>,
    /// The groups whose members are operators.
    pub operators: Vec<String>,
    /// What is asked for beside `openid`. `None` is what the provider offers of the usual ones.
    pub scopes: Option<Vec<String>>,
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
