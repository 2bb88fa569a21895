//! Who makes a call.

use interlock_contract::{Tool, Variables};
use interlock_json::Object;

/// Who makes a call.
#[derive(Clone, Debug)]
pub struct Caller {
    /// Tenants share no keys, results or runs.
    pub tenant: String,
    /// One of the catalog's agents.
    pub agent: String,
    /// Who holds the credential. Empty where there is none.
    pub subject: String,
    /// What the credential says of its holder.
    pub claims: Object,
    /// The key that has named the subject, if that is one of its users.
    pub delegate: Option<String>,
    /// What each answer says about how the caller has named itself.
    pub warning: Option<&'static str>,
}

impl Caller {
    /// The tenant of a caller that names none.
    pub const DEFAULT_TENANT: &str = "default";

    /// A caller with no credential.
    pub fn anonymous(tenant: impl Into<String>, agent: impl Into<String>) -> Self {
        Caller {
            tenant: tenant.into(),
            agent: agent.into(),
            subject: String::new(),
            claims: Object::default(),
            delegate: None,
            warning: None,
        }
    }

    /// Fails with the rule that `name` breaks. It holds for every label that a caller chooses.
    pub fn check_label(name: &str) -> Result<(), &'static str> {
        let fits = (1..=256).contains(&name.len());
        if fits && name.trim() == name && !name.contains(char::is_control) {
            return Ok(());
        }
        Err("must be 1 to 256 bytes of text, with no control character and no space at either end")
    }

    /// Whether the tool's `available_when` lets this caller have it.
    pub fn has(&self, tool: &Tool) -> bool {
        tool.is_available(&self.agent, || self.variables("", ""))
    }

    /// `caller` and `call`, as expressions see them. Outside a call, both names are empty.
    pub fn variables(&self, call_id: &str, tool: &str) -> Variables {
        let caller = Object::default()
            .with("tenant", self.tenant.as_str())
            .with("agent", self.agent.as_str())
            .with("subject", self.subject.as_str())
            .with("claims", self.claims.clone());
        let call = Object::default().with("id", call_id).with("tool", tool);
        Variables::default()
            .with_object("caller", &caller)
            .with_object("call", &call)
    }
}
