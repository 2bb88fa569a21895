//! An operator, and what they may see.

use http::StatusCode;
use interlock_engine::{Decision, Person, Via};
use serde::{Deserialize, Serialize};

use crate::rejection::Rejection;

/// A session keeps it as JSON.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Operator {
    pub person: Person,
    /// `None` for all of them.
    pub tenants: Option<Vec<String>>,
}

impl Operator {
    /// One of all tenants, who is in no group.
    pub fn new(name: &str, via: Via) -> Self {
        Operator {
            person: Person::new(name, via),
            tenants: None,
        }
    }

    pub fn sees(&self, tenant: &str) -> bool {
        let tenants = self.tenants.as_ref();
        tenants.is_none_or(|own| own.iter().any(|one| one == tenant))
    }

    /// The tenant that is meant where none is named.
    pub fn only_tenant(&self) -> Option<&str> {
        match self.tenants.as_deref() {
            Some([only]) => Some(only),
            _ => None,
        }
    }

    /// Fails unless they see all tenants. `what` starts a sentence on why that is needed.
    pub fn require_all_tenants(&self, what: &str) -> Result<(), Rejection> {
        if self.tenants.is_none() {
            return Ok(());
        }
        let detail = format!("{what} all tenants, and you are an operator of only some.");
        Err(Rejection::new(StatusCode::FORBIDDEN, detail))
    }

    pub fn decision(&self, reason: Option<String>) -> Decision {
        Decision {
            by: self.person.clone(),
            reason,
        }
    }
}
