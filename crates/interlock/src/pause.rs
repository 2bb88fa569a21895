//! Which calls an operator stops.

use interlock_engine::PauseScope;

/// The calls that [`Gateway::pause`](crate::Gateway::pause) stops.
#[derive(Clone, Debug)]
#[must_use]
pub struct Pause(pub(crate) PauseScope);

impl Pause {
    /// All writes.
    pub fn writes() -> Self {
        Pause(PauseScope::default())
    }

    /// Reads too.
    pub fn and_reads(mut self) -> Self {
        self.0.reads = true;
        self
    }

    /// Only this tool's.
    pub fn tool(mut self, tool: impl Into<String>) -> Self {
        self.0.tool = Some(tool.into());
        self
    }

    /// Only this agent's.
    pub fn agent(mut self, agent: impl Into<String>) -> Self {
        self.0.agent = Some(agent.into());
        self
    }

    /// Only this tenant's.
    pub fn tenant(mut self, tenant: impl Into<String>) -> Self {
        self.0.tenant = Some(tenant.into());
        self
    }
}
