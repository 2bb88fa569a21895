//! The user for whom an agent works, as rules see them.

use interlock_engine::Caller;
use interlock_json::{MAX_DEPTH, Object, parse_object};

use crate::error::Error;

/// What your program vouches for about a user, such as their roles. Never take it from a model.
#[derive(Clone, Debug, Default)]
pub struct Claims(pub(crate) Object);

/// One user of an agent, for [`Gateway::tools_for`](crate::Gateway::tools_for).
#[derive(Clone, Debug)]
#[must_use]
pub struct User(pub(crate) Caller);

impl Claims {
    /// Reads a JSON object.
    ///
    /// ```
    /// let claims = interlock::Claims::from_json(r#"{ "desks": ["travel"] }"#)?;
    /// let call = interlock::Call::new("support", "cancel_booking", "{}").claims(&claims);
    /// # Ok::<(), interlock::Error>(())
    /// ```
    pub fn from_json(text: &str) -> Result<Self, Error> {
        let parsed = parse_object(text, MAX_DEPTH);
        parsed
            .map(Claims)
            .map_err(|why| Error::invalid(format!("The claims are not one JSON object: {why}.")))
    }
}

impl User {
    /// A user of this agent in the tenant `default`, with no name and no claims.
    pub fn of(agent: impl Into<String>) -> Self {
        User(Caller::anonymous(Caller::DEFAULT_TENANT, agent))
    }

    /// As [`Call::tenant`](crate::Call::tenant).
    pub fn tenant(mut self, tenant: impl Into<String>) -> Self {
        self.0.tenant = tenant.into();
        self
    }

    /// As [`Call::subject`](crate::Call::subject).
    pub fn subject(mut self, subject: impl Into<String>) -> Self {
        self.0.subject = subject.into();
        self
    }

    /// As [`Call::claims`](crate::Call::claims).
    pub fn claims(mut self, claims: &Claims) -> Self {
        self.0.claims = claims.0.clone();
        self
    }
}
