//! An operator's stop on some calls. Stores keep it as JSON.

use std::ops::Not;

use interlock_contract::Tool;
use interlock_json::{ObjectWriter, WriteJson};
use serde::{Deserialize, Serialize};

use crate::caller::Caller;
use crate::event::Event;
use crate::time::format_time;

/// A stop, with who made it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pause {
    /// A UUID that sorts by time.
    pub id: String,
    /// What it stops.
    pub scope: PauseScope,
    /// Who made it, when and why.
    pub made: Event,
    /// Who ended it, and when.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lifted: Option<Event>,
}

/// The calls that match every field that is set.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PauseScope {
    /// Their tool.
    pub tool: Option<String>,
    /// Their agent.
    pub agent: Option<String>,
    /// Their tenant.
    pub tenant: Option<String>,
    /// Reads too, and not only writes.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub reads: bool,
}

impl Pause {
    /// Why it was made.
    pub fn reason(&self) -> &str {
        self.made.note.as_deref().unwrap_or_default()
    }
}

impl PauseScope {
    /// A tool that is renamed stays paused.
    pub fn covers(&self, caller: &Caller, tool: &Tool) -> bool {
        let is_tool = |name: &String| *name == tool.name || tool.aliases.contains(name);
        (self.reads || tool.is_write())
            && self.tool.as_ref().is_none_or(is_tool)
            && self
                .agent
                .as_ref()
                .is_none_or(|agent| *agent == caller.agent)
            && self
                .tenant
                .as_ref()
                .is_none_or(|tenant| *tenant == caller.tenant)
    }

    /// Such as "writes of the tool refund_order".
    pub fn in_words(&self) -> String {
        let what = if self.reads {
            "reads and writes"
        } else {
            "writes"
        };
        let mut limits = Vec::new();
        for (label, name) in [
            ("tool", &self.tool),
            ("agent", &self.agent),
            ("tenant", &self.tenant),
        ] {
            limits.extend(name.iter().map(|name| format!("the {label} {name}")));
        }
        if limits.is_empty() {
            return format!("all {what}");
        }
        format!("{what} of {}", limits.join(", "))
    }
}

impl WriteJson for Pause {
    fn write_json(&self, out: &mut String) {
        ObjectWriter::new()
            .field("id", &self.id)
            .field("tool", &self.scope.tool)
            .field("agent", &self.scope.agent)
            .field("tenant", &self.scope.tenant)
            .field("reads", self.scope.reads)
            .field("reason", self.reason())
            .field("by", &self.made.by)
            .field("via", self.made.via.map(|via| via.name()))
            .field("created_at", format_time(self.made.at))
            .optional("lifted", self.lifted.as_ref())
            .write_json(out);
    }
}
