//! The ways to reach a tool. Each reports what happened on the wire and leaves the rest to the engine.

mod http_tool;
mod mcp;
mod settings;

use std::sync::Arc;

use futures_util::future::join_all;
use indexmap::IndexMap;
use interlock_contract::{Catalog, Fault, Faults, Run, Tool};
use interlock_engine::{Capability, Registry};
use interlock_web::Origin;

pub use mcp::{Launch, McpServer, Place};

/// Reads an environment variable.
pub type Environment<'a> = &'a (dyn Fn(&str) -> Option<String> + Sync);

/// The plugins that some tools need, from their first use until they are stopped.
#[derive(Default)]
pub struct Plugins(IndexMap<String, Instance>);

#[derive(Clone)]
enum Instance {
    Http(Arc<Origin>),
    Mcp(Arc<McpServer>),
}

impl Plugins {
    /// Registers `tools`, each with the plugin that its `run` names. Only those plugins' settings are
    /// read, and nothing is started yet.
    pub fn for_tools<'a>(
        catalog: &Catalog,
        tools: impl IntoIterator<Item = &'a Arc<Tool>>,
        environment: Environment,
    ) -> Result<(Plugins, Registry), Faults> {
        let (mut instances, mut registry, mut faults) = (IndexMap::new(), Registry::default(), Vec::new());
        for tool in tools {
            let Some((name, plugin)) =
                tool.run.as_ref().and_then(|run| catalog.plugins.get_key_value(run.plugin()))
            else {
                let message = format!("`{}` has no `run`, so it cannot be served.", tool.name);
                faults.extend(
                    tool.at
                        .iter()
                        .map(|at| Fault::new(at, &message, "Add `run`, with the plugin that implements it.")),
                );
                continue;
            };
            let configure =
                || settings::instance(name, plugin, catalog.limits.reply_bytes, environment, &mut faults);
            if let Some(capability) = instances
                .entry(name.clone())
                .or_insert_with(configure)
                .as_ref()
                .and_then(|instance| instance.capability(tool))
            {
                registry.register(tool.clone(), capability);
            }
        }
        let instances =
            instances.into_iter().filter_map(|(name, instance)| Some((name, instance?))).collect();
        if faults.is_empty() { Ok((Plugins(instances), registry)) } else { Err(Faults(faults)) }
    }

    pub fn of_server(name: &str, server: Arc<McpServer>) -> Self {
        Plugins(IndexMap::from([(name.into(), Instance::Mcp(server))]))
    }

    /// Starts every MCP server without waiting for it. One that fails is logged, and tried again when
    /// a call needs it.
    pub fn warm_up(&self) {
        for server in self.servers() {
            let server = server.clone();
            tokio::spawn(async move {
                if let Err(error) = server.connection().await
                    && !server.is_stopped()
                {
                    tracing::error!("{error}");
                }
            });
        }
    }

    pub async fn stop(&self) {
        join_all(self.servers().map(|server| server.stop())).await;
    }

    fn servers(&self) -> impl Iterator<Item = &Arc<McpServer>> {
        self.0
            .values()
            .filter_map(|instance| if let Instance::Mcp(server) = instance { Some(server) } else { None })
    }
}

impl Instance {
    fn capability(&self, tool: &Arc<Tool>) -> Option<Arc<dyn Capability>> {
        match (self, tool.run.as_ref()?) {
            (Instance::Http(origin), Run::Http { route, .. }) => {
                Some(Arc::new(http_tool::HttpTool::new(origin.clone(), route.clone(), tool)))
            }
            (Instance::Mcp(server), Run::Mcp { .. }) => server.capability(tool),
            _ => None,
        }
    }
}
