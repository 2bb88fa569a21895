//! Who may use a gateway, and whom it tells when a call needs a person.

use crate::template::Template;

#[derive(Clone, Debug)]
pub struct Auth {
    pub keys: Vec<Key>,
    pub jwt: Option<Jwt>,
    /// The addresses under which clients reach the gateway.
    pub public_urls: Vec<Template>,
}

#[derive(Clone, Debug)]
pub struct Key {
    pub name: String,
    pub sha256: Template,
    pub holder: Holder,
}

#[derive(Clone, Debug)]
pub enum Holder {
    /// `agents` is `None` for all of them.
    Caller {
        tenant: Option<Template>,
        agents: Option<Vec<String>>,
    },
    Operator,
    /// It may read the metrics, and nothing else.
    Monitor,
}

#[derive(Clone, Debug)]
pub struct Jwt {
    pub issuer: Template,
    pub audience: Template,
    pub jwks_url: Template,
    pub tenant_claim: Option<String>,
    pub agents_claim: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Webhook {
    pub url: Template,
    pub secret: Template,
}
