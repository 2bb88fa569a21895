//! One plugin of a catalog, ready to give its tools their capabilities.

use std::sync::Arc;

use interlock_contract::{Lock, Run, Tool};
use interlock_engine::Capability;

use crate::command_tool::{CommandPlugin, CommandTool};
use crate::http::HttpTool;
use crate::masking::MaskingTokens;
use crate::mcp::McpServer;
use crate::remote::Remote;

#[derive(Clone)]
pub(crate) enum Instance {
    Http(Remote),
    Mcp(Arc<McpServer>),
    Command(Arc<CommandPlugin>),
}

impl Instance {
    pub fn server(&self) -> Option<&Arc<McpServer>> {
        if let Instance::Mcp(server) = self {
            Some(server)
        } else {
            None
        }
    }

    pub fn is_same(&self, other: &Instance) -> bool {
        match (self, other) {
            (Instance::Http(a), Instance::Http(b)) => a == b,
            (Instance::Mcp(a), Instance::Mcp(b)) => a.settings == b.settings,
            (Instance::Command(a), Instance::Command(b)) => a.launch == b.launch,
            _ => false,
        }
    }

    /// `run` is the tool's own, or a fallback's.
    pub fn capability(&self, tool: &Tool, run: &Run, lock: &Lock) -> Option<Arc<dyn Capability>> {
        match (self, run) {
            (Instance::Http(remote), Run::Http { route, .. }) => {
                let tool = HttpTool::new(remote.clone(), route.clone(), tool);
                Some(MaskingTokens::around(Arc::new(tool), remote))
            }
            (Instance::Mcp(server), Run::Mcp { plugin, tool: name }) => {
                Some(server.capability(tool, name, lock.pins.get(&(plugin.clone(), name.clone()))))
            }
            (Instance::Command(plugin), Run::Command { line, .. }) => Some(Arc::new(CommandTool {
                plugin: plugin.clone(),
                line: line.clone(),
                is_write: tool.is_write(),
            })),
            _ => None,
        }
    }
}
