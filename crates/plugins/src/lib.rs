//! The ways to reach a tool. Each reports what happened on the wire and leaves the rest to the engine.

mod command_slots;
mod command_tool;
mod http_tool;
mod mcp;
mod process;
mod settings;
mod webhook;
mod wire;

use std::sync::Arc;

use indexmap::IndexMap;
use interlock_contract::{Agent, Catalog, Fault, Faults, Lock, Run, Tool};
use interlock_engine::{Capability, Registry};
use interlock_mcp::server::{Offer, Offers, Upstream};
use interlock_web::Origin;

pub use mcp::{Connection, McpServer, OnlyClient, Place, Settings};
pub use process::Launch;
pub use webhook::heralds;

/// Reads an environment variable.
pub type Environment<'a> = &'a (dyn Fn(&str) -> Option<String> + Sync);

/// The plugins of one generation.
#[derive(Clone, Default)]
pub struct Plugins {
    instances: IndexMap<String, Instance>,
    only_client: OnlyClient,
}

#[derive(Clone)]
enum Instance {
    Http(Arc<Origin>),
    Mcp(Arc<McpServer>),
    Command(Arc<command_tool::CommandPlugin>),
}

impl Plugins {
    /// The plugins that follow these: those of `tools`, and with `grants` those whose resources or prompts an
    /// agent has. Only their settings are read, and nothing is started. One whose settings are unchanged lives on.
    pub fn next<'a>(
        &self,
        (catalog, lock): (&Catalog, &Lock),
        tools: impl IntoIterator<Item = &'a Arc<Tool>>,
        grants: bool,
        environment: Environment,
    ) -> Result<(Plugins, Registry), Faults> {
        let (mut instances, mut registry, mut faults) =
            (IndexMap::new(), Registry::default(), Vec::new());
        let mut instance = |name: &str, faults: &mut Vec<Fault>| {
            let configure = || {
                let context = (environment, &self.only_client);
                let new = settings::instance(
                    name,
                    catalog.plugins.get(name)?,
                    catalog.limits.reply_bytes,
                    context,
                    faults,
                )?;
                Some(
                    self.instances
                        .get(name)
                        .filter(|old| old.is_same(&new))
                        .cloned()
                        .unwrap_or(new),
                )
            };
            instances
                .entry(name.to_owned())
                .or_insert_with(configure)
                .clone()
        };
        for tool in tools {
            let Some(run) = &tool.run else {
                let message = format!("`{}` has no `run`, so it cannot be served.", tool.name);
                faults.extend(tool.at.iter().map(|at| {
                    Fault::new(
                        at,
                        &message,
                        "Add `run`, with the plugin that implements it.",
                    )
                }));
                continue;
            };
            if let Some(capability) = instance(run.plugin(), &mut faults)
                .and_then(|instance| instance.capability(tool, lock))
            {
                registry.register(tool.clone(), capability);
            }
        }
        for name in catalog
            .agents
            .values()
            .filter(|_| grants)
            .flat_map(|agent| agent.resources.iter().chain(&agent.prompts))
        {
            instance(name, &mut faults);
        }
        let instances = instances
            .into_iter()
            .filter_map(|(name, instance)| Some((name, instance?)))
            .collect();
        let plugins = Plugins {
            instances,
            only_client: self.only_client.clone(),
        };
        if faults.is_empty() {
            Ok((plugins, registry))
        } else {
            Err(Faults(faults))
        }
    }

    /// None yet.
    pub fn for_client(only_client: OnlyClient) -> Self {
        Plugins {
            only_client,
            ..Plugins::default()
        }
    }

    pub fn of_server(server: Arc<McpServer>) -> Self {
        Plugins {
            instances: IndexMap::from([(server.name().into(), Instance::Mcp(server))]),
            ..Plugins::default()
        }
    }

    pub fn servers(&self) -> impl Iterator<Item = &Arc<McpServer>> {
        self.instances.values().filter_map(Instance::server)
    }

    pub fn server(&self, name: &str) -> Option<&Arc<McpServer>> {
        self.instances.get(name)?.server()
    }

    /// What each agent may reach with more than a tool call.
    pub fn offers(&self, catalog: &Catalog) -> Offers {
        let upstream = |name: &str| Some(self.server(name)?.clone() as Arc<dyn Upstream>);
        let offer = |agent: &Agent| {
            if let Some(wrapped) = self
                .servers()
                .find(|server| server.settings.is_wrapped)
                .and_then(|server| upstream(server.name()))
            {
                let one = vec![wrapped.clone()];
                return Offer {
                    wrapped: Some(wrapped),
                    resources: one.clone(),
                    prompts: one.clone(),
                    all: one,
                };
            }
            let behind_tools = agent
                .tools
                .iter()
                .filter_map(|name| Some(catalog.tools.get(name)?.run.as_ref()?.plugin()));
            let all: indexmap::IndexSet<_> = behind_tools
                .chain(
                    agent
                        .resources
                        .iter()
                        .chain(&agent.prompts)
                        .map(String::as_str),
                )
                .collect();
            let [resources, prompts] = [&agent.resources, &agent.prompts]
                .map(|names| names.iter().filter_map(|name| upstream(name)).collect());
            Offer {
                wrapped: None,
                resources,
                prompts,
                all: all.into_iter().filter_map(upstream).collect(),
            }
        };
        catalog
            .agents
            .iter()
            .map(|(name, agent)| (name.clone(), offer(agent)))
            .collect()
    }
}

impl Instance {
    fn server(&self) -> Option<&Arc<McpServer>> {
        if let Instance::Mcp(server) = self {
            Some(server)
        } else {
            None
        }
    }

    fn is_same(&self, other: &Instance) -> bool {
        match (self, other) {
            (Instance::Http(a), Instance::Http(b)) => a == b,
            (Instance::Mcp(a), Instance::Mcp(b)) => a.settings == b.settings,
            (Instance::Command(a), Instance::Command(b)) => a.launch == b.launch,
            _ => false,
        }
    }

    fn capability(&self, tool: &Arc<Tool>, lock: &Lock) -> Option<Arc<dyn Capability>> {
        match (self, tool.run.as_ref()?) {
            (Instance::Http(origin), Run::Http { route, .. }) => Some(Arc::new(
                http_tool::HttpTool::new(origin.clone(), route.clone(), tool),
            )),
            (Instance::Mcp(server), Run::Mcp { plugin, tool: name }) => {
                server.capability(tool, lock.pins.get(&(plugin.clone(), name.clone())))
            }
            (Instance::Command(plugin), Run::Command { line, .. }) => {
                Some(Arc::new(command_tool::CommandTool {
                    plugin: plugin.clone(),
                    line: line.clone(),
                    is_write: tool.is_write(),
                }))
            }
            _ => None,
        }
    }
}
