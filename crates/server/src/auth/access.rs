//! The credentials that a gateway knows.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use http::{StatusCode, Uri};
use interlock_contract::{Catalog, Digest, Fault, Holder, Key, Template};
use interlock_engine::{Caller, Via};
use interlock_json::Object;

use super::credential::{Credential, Grant};
use super::jwt::Verifier;
use super::oidc::Provider;
use super::operator::Operator;
use crate::rejection::Rejection;

type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

/// Sets a delegate's user apart from the key of the same name.
const USER_PREFIX: &str = "user:";

/// A catalog's `auth`, with the environment read in.
#[derive(Default)]
pub(crate) struct Access {
    /// Whether callers need a credential.
    pub(crate) is_on: bool,
    /// Comparing hashes tells an observer of the time taken nothing about a key.
    keys: HashMap<Digest, Credential>,
    /// The names of the callers' keys.
    key_names: HashSet<String>,
    pub(crate) jwt: Option<Verifier>,
    pub(crate) oidc: Option<Provider>,
    pub(crate) public_urls: Vec<Uri>,
}

/// An operator's token that is not in the catalog.
pub struct OperatorToken {
    operator: Operator,
    hash: Digest,
    /// It was made for want of any operator, and gives way to those of the catalog.
    is_fallback: bool,
}

impl OperatorToken {
    /// The operator `name`, beside any that the catalog has. Only the token's hash is kept.
    pub fn new(name: &str, token: &str) -> Self {
        OperatorToken {
            operator: Operator::new(name, Via::Token),
            hash: Digest::of_key(token),
            is_fallback: false,
        }
    }

    /// For someone who has the store itself, and only claims to be `name`.
    pub fn on_store(name: &str, token: &str) -> Self {
        OperatorToken {
            operator: Operator::new(name, Via::Store),
            ..OperatorToken::new(name, token)
        }
    }

    /// A token that is taken only while the catalog names no operator.
    pub fn fallback(token: &str) -> Self {
        OperatorToken {
            is_fallback: true,
            ..OperatorToken::new("operator", token)
        }
    }
}

impl Access {
    /// Fails on the first key, issuer or URL that cannot be used.
    pub fn new(catalog: &Catalog, environment: Environment) -> Result<Self, Fault> {
        let Some(auth) = &catalog.auth else {
            return Ok(Access::default());
        };
        let mut access = Access {
            is_on: true,
            ..Access::default()
        };
        for key in &auth.keys {
            if matches!(key.holder, Holder::Caller { .. }) {
                access.key_names.insert(key.name.clone());
            }
            let fault = |message, cure| Fault::new(&key.sha256.at, message, cure);
            let hash = Digest::from_hex(&key.sha256.resolve(environment)?)
                .filter(|hash| *hash != Digest::of_key(""));
            let hash = hash.ok_or_else(|| {
                fault(
                    "This is not the SHA-256 hash of a key.",
                    "Write the 64 hex digits that `interlock keys new` prints.",
                )
            })?;
            if access
                .keys
                .insert(hash, credential(key, environment)?)
                .is_some()
            {
                return Err(fault(
                    "This key is listed twice.",
                    "Give each caller and each operator a key of its own.",
                ));
            }
        }
        access.jwt = auth
            .jwt
            .as_ref()
            .map(|settings| Verifier::new(settings, environment))
            .transpose()?;
        access.oidc = auth
            .oidc
            .as_ref()
            .map(|settings| Provider::new(settings, environment))
            .transpose()?;
        let url = |setting: &Template| {
            let unusable = || {
                Fault::new(
                    &setting.at,
                    "This is not the URL of a gateway.",
                    "Write one with no path, such as https://interlock.example.",
                )
            };
            web_url(&setting.resolve(environment)?)
                .filter(|url| url.path() == "/")
                .ok_or_else(unusable)
        };
        access.public_urls = auth.public_urls.iter().map(url).collect::<Result<_, _>>()?;
        Ok(access)
    }

    /// It admits no caller, if the catalog has `auth`.
    pub(crate) fn without_keys(catalog: &Catalog) -> Self {
        Access {
            is_on: catalog.auth.is_some(),
            ..Access::default()
        }
    }

    /// Whose the token is. `own` is the process's own operator. `wanted` says what the route needs, for a
    /// request that has nothing that we know. `resource` is the path of an MCP route.
    pub(crate) async fn identify(
        &self,
        own: Option<&OperatorToken>,
        token: Option<&str>,
        wanted: &str,
        resource: Option<&str>,
    ) -> Result<Credential, Rejection> {
        let unknown = |what| {
            Rejection::new(
                StatusCode::UNAUTHORIZED,
                format!("{what} This route needs {wanted}."),
            )
        };
        let token = token.ok_or_else(|| unknown("There is no credential."))?;
        let hash = Digest::of_key(token);
        if let Some(credential) = self.keys.get(&hash) {
            return Ok(credential.clone());
        }
        if let Some(own) = own.filter(|own| own.hash == hash && self.takes(own)) {
            return Ok(Credential::Operator(own.operator.clone()));
        }
        let grant = match &self.jwt {
            Some(verifier) if token.contains('.') => {
                let urls = resource.map(|path| self.urls_of(path)).unwrap_or_default();
                Box::pin(verifier.verify(token, &urls)).await?
            }
            _ => return Err(unknown("The credential is not known.")),
        };
        if self.has_key_named_as(&grant) {
            return Err(unknown(
                "The token's subject is the name of a key, whose calls it would see.",
            ));
        }
        Ok(Credential::Caller(Arc::new(grant)))
    }

    /// The operator whose token has a hash that `is_theirs`.
    pub(crate) fn find_operator(
        &self,
        own: Option<&OperatorToken>,
        is_theirs: impl Fn(&Digest) -> bool,
    ) -> Option<Operator> {
        let of_catalog = self
            .keys
            .iter()
            .filter_map(|(hash, credential)| match credential {
                Credential::Operator(operator) => Some((hash, operator)),
                _ => None,
            });
        let own = own
            .filter(|own| self.takes(own))
            .map(|own| (&own.hash, &own.operator));
        let (_, operator) = of_catalog.chain(own).find(|(hash, _)| is_theirs(hash))?;
        Some(operator.clone())
    }

    /// The subject of a user whom a delegate names. It is never a key's, nor another user's.
    pub(crate) fn subject_of_user(&self, name: &str) -> String {
        let mut forms = std::iter::successors(Some(name), |name| name.strip_prefix(USER_PREFIX));
        let mut subject = name.to_owned();
        if forms.any(|form| self.key_names.contains(form)) {
            subject.insert_str(0, USER_PREFIX);
        }
        subject
    }

    fn takes(&self, own: &OperatorToken) -> bool {
        !(own.is_fallback && self.has_operators())
    }

    /// The gateway's addresses, as the catalog has them. A request's `Host` proves nothing.
    pub(crate) fn known_urls(&self) -> impl Iterator<Item = Uri> {
        let audience = self.jwt.as_ref().and_then(|jwt| web_url(&jwt.audience));
        self.public_urls.iter().cloned().chain(audience)
    }

    fn urls_of(&self, path: &str) -> Vec<String> {
        let with_path = |url: Uri| Some(format!("{}://{}{path}", url.scheme()?, url.authority()?));
        self.known_urls().filter_map(with_path).collect()
    }

    fn has_key_named_as(&self, grant: &Grant) -> bool {
        self.keys.values().any(|known| match known {
            Credential::Caller(key) => {
                (key.may_name_tenant || key.tenant == grant.tenant) && key.subject == grant.subject
            }
            _ => false,
        })
    }

    /// Whether the catalog names an operator.
    pub fn has_operators(&self) -> bool {
        self.oidc.is_some() || self.find_operator(None, |_| true).is_some()
    }
}

fn credential(key: &Key, environment: Environment) -> Result<Credential, Fault> {
    let (tenant, agents, is_delegate) = match &key.holder {
        Holder::Operator { groups, tenants } => {
            let mut operator = Operator::new(&key.name, Via::Key);
            operator.person.groups.clone_from(groups);
            operator.tenants.clone_from(tenants);
            return Ok(Credential::Operator(operator));
        }
        Holder::Monitor => return Ok(Credential::Monitor),
        Holder::Caller {
            tenant,
            agents,
            is_delegate,
        } => (tenant, agents.clone(), *is_delegate),
    };
    let may_name_tenant = is_delegate && tenant.is_none();
    let named = |setting: &Template| {
        let tenant = setting.resolve(environment)?;
        Caller::check_label(&tenant)
            .map_err(|rule| Fault::new(&setting.at, format!("A tenant {rule}."), "Correct it."))?;
        Ok::<_, Fault>(tenant)
    };
    let tenant = tenant
        .as_ref()
        .map_or(Ok(Caller::DEFAULT_TENANT.into()), named)?;
    Ok(Credential::Caller(Arc::new(Grant {
        tenant,
        subject: key.name.clone(),
        agents,
        claims: Object::default(),
        is_delegate,
        may_name_tenant,
    })))
}

fn web_url(text: &str) -> Option<Uri> {
    text.trim()
        .parse()
        .ok()
        .filter(|url: &Uri| matches!(url.scheme_str(), Some("http" | "https")))
}
