//! The plugins of one generation, and how they carry over to the next.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use interlock_contract::{Agent, Catalog, Fault, Faults, Lock, Run, Tool};
use interlock_engine::Registry;
use interlock_mcp::server::{Offer, Offers, Upstream};

use crate::instance::Instance;
use crate::mcp::{McpServer, OnlyClient};
use crate::settings::{Environment, Reader};

/// The plugins of one generation.
#[derive(Clone, Default)]
pub struct Plugins {
    instances: IndexMap<String, Instance>,
    only_client: OnlyClient,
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
        let mut instances = IndexMap::new();
        let mut registry = Registry::default();
        let mut faults = Vec::new();
        let mut instance = |name: &str, faults: &mut Vec<Fault>| {
            let configure = || self.configure(name, catalog, environment, faults);
            instances
                .entry(name.to_owned())
                .or_insert_with(configure)
                .clone()
        };
        for tool in tools {
            if tool.run.is_none() {
                let message = format!("`{}` has no `run`, so it cannot be served.", tool.name);
                let cure = "Add `run`, with the plugin that implements it.";
                faults.extend(tool.at.iter().map(|at| Fault::new(at, &message, cure)));
                continue;
            }
            if tool.runs().any(|run| run.plugin().is_none()) {
                let message = format!(
                    "`{}` is a function, which only its program runs.",
                    tool.name
                );
                let cure = "Make this call, or its rollback, from that program.";
                faults.extend(tool.at.iter().map(|at| Fault::new(at, &message, cure)));
                continue;
            }
            let capability =
                |run: &Run| instance(run.plugin()?, &mut faults)?.capability(tool, run, lock);
            let all: Vec<_> = tool.runs().map(capability).collect();
            let mut all = all
                .into_iter()
                .collect::<Option<Vec<_>>>()
                .into_iter()
                .flatten();
            if let Some(own) = all.next() {
                registry.register_with_fallbacks(tool.clone(), own, all.collect());
            }
        }
        if grants {
            for agent in catalog.agents.values() {
                for name in agent.resources.iter().chain(&agent.prompts) {
                    instance(name, &mut faults);
                }
            }
        }
        if !faults.is_empty() {
            return Err(Faults(faults));
        }
        let instances = instances
            .into_iter()
            .filter_map(|(name, instance)| Some((name, instance?)))
            .collect();
        let plugins = Plugins {
            instances,
            only_client: self.only_client.clone(),
        };
        Ok((plugins, registry))
    }

    /// The running instance if its settings are unchanged, and a new one if not.
    fn configure(
        &self,
        name: &str,
        catalog: &Catalog,
        environment: Environment,
        faults: &mut Vec<Fault>,
    ) -> Option<Instance> {
        let plugin = catalog.plugins.get(name)?;
        let mut reader = Reader {
            environment,
            faults,
        };
        let new = reader.instance(name, plugin, catalog.limits.reply_bytes, &self.only_client)?;
        match self.instances.get(name) {
            Some(old) if old.is_same(&new) => Some(old.clone()),
            _ => Some(new),
        }
    }

    /// No plugins yet. Those that follow will serve this one client.
    pub fn for_client(only_client: OnlyClient) -> Self {
        Plugins {
            only_client,
            ..Plugins::default()
        }
    }

    /// Just this server, as when the gateway wraps one.
    pub fn of_server(server: Arc<McpServer>) -> Self {
        Plugins {
            instances: IndexMap::from([(server.name().into(), Instance::Mcp(server))]),
            ..Plugins::default()
        }
    }

    /// The plugins that are MCP servers.
    pub fn servers(&self) -> impl Iterator<Item = &Arc<McpServer>> {
        self.instances.values().filter_map(Instance::server)
    }

    /// The plugin of this name, if it is an MCP server.
    pub fn server(&self, name: &str) -> Option<&Arc<McpServer>> {
        self.instances.get(name)?.server()
    }

    /// What each agent may reach with more than a tool call.
    pub fn offers(&self, catalog: &Catalog) -> Offers {
        let offer = |(name, agent): (&String, _)| (name.clone(), self.offer(catalog, agent));
        catalog.agents.iter().map(offer).collect()
    }

    fn offer(&self, catalog: &Catalog, agent: &Agent) -> Offer {
        if let Some(server) = self.servers().find(|server| server.settings.is_wrapped) {
            let wrapped: Arc<dyn Upstream> = server.clone();
            let one = vec![wrapped.clone()];
            return Offer {
                wrapped: Some(wrapped),
                // A task's result would pass a cap by.
                relays_tasks: catalog.tools.values().all(|tool| tool.output_cap.is_none()),
                resources: one.clone(),
                prompts: one.clone(),
                all: one,
            };
        }
        let upstream = |name: &str| {
            let server = self.server(name).filter(|server| server.is_shared())?;
            Some(server.clone() as Arc<dyn Upstream>)
        };
        let upstreams = |names: &[String]| names.iter().filter_map(|name| upstream(name)).collect();
        let behind_tools = agent
            .tools
            .iter()
            .filter_map(|name| catalog.tools.get(name))
            .flat_map(|tool| tool.runs().filter_map(Run::plugin));
        let granted = agent.resources.iter().chain(&agent.prompts);
        let all: IndexSet<_> = behind_tools.chain(granted.map(String::as_str)).collect();
        Offer {
            wrapped: None,
            relays_tasks: false,
            resources: upstreams(&agent.resources),
            prompts: upstreams(&agent.prompts),
            all: all.into_iter().filter_map(upstream).collect(),
        }
    }
}
