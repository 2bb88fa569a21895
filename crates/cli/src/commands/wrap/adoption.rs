//! A wrapped server's tools as a catalog. It follows the server's list, which may change, and may differ from
//! one client's connection to another's.

use std::collections::HashSet;
use std::sync::{Arc, Weak};
use std::time::Duration;

use interlock_contract::{BuiltIn, Catalog, Tool, Wrapping};
use interlock_engine::{Generation, Registry};
use interlock_json::{Raw, RawJson, printable};
use interlock_mcp::client::Client;
use interlock_plugins::{Connection, McpServer, Plugins};
use interlock_runtime::{Parts, Served};
use interlock_server::{Adopt, DoorParts, DoorRuntime, PageOrigin};
use tokio::sync::Mutex;

use crate::server::PLUGIN;

const RETENTION: Duration = Duration::from_secs(24 * 3600);

pub struct Adoption {
    server: Arc<McpServer>,
    wrapping: Wrapping,
    page_origins: Vec<PageOrigin>,
    lists: Mutex<Vec<List>>,
}

#[derive(Clone)]
struct List {
    connection: Weak<Client>,
    definitions: Vec<RawJson>,
    tools: Vec<Arc<Tool>>,
}

impl Adoption {
    pub fn new(server: Arc<McpServer>, wrapping: Wrapping, page_origins: Vec<PageOrigin>) -> Self {
        Adoption {
            server,
            wrapping,
            page_origins,
            lists: Mutex::default(),
        }
    }

    pub async fn first(&self, Connection { client, tools, .. }: &Connection) -> Served<DoorParts> {
        let mut lists = self.lists.lock().await;
        lists.push(List {
            connection: Arc::downgrade(client),
            definitions: tools.clone(),
            tools: self.contracts(tools),
        });
        self.generation(&lists)
    }

    pub fn hook(self: Arc<Self>, runtime: Arc<DoorRuntime>) -> Adopt {
        Box::new(move |client, definitions| {
            let adoption = self.clone();
            let runtime = runtime.clone();
            Box::pin(async move { adoption.adopt(&runtime, &client, definitions).await })
        })
    }

    async fn adopt(
        &self,
        runtime: &DoorRuntime,
        client: &Arc<Client>,
        definitions: Vec<RawJson>,
    ) -> RawJson {
        let (mut lists, connection) = (self.lists.lock().await, Arc::downgrade(client));
        let known = lists
            .iter()
            .find(|list| list.definitions == definitions)
            .map(|list| list.tools.clone());
        let (tools, mut next) = (
            known.unwrap_or_else(|| self.contracts(&definitions)),
            lists.clone(),
        );
        next.retain(|list| {
            list.connection.strong_count() > 0 && !list.connection.ptr_eq(&connection)
        });
        next.push(List {
            connection,
            definitions,
            tools: tools.clone(),
        });

        let serving = runtime.engine.generation();
        let after = self.generation(&next);
        let digests = |of: &Generation| {
            of.catalog
                .tools
                .values()
                .map(|tool| tool.digest.clone())
                .collect::<HashSet<_>>()
        };
        if digests(&serving) != digests(&after.generation)
            && let Err(error) = runtime.swap(after).await
        {
            tracing::error!(
                "the server's new tools cannot be recorded, so the old ones stay: {error}"
            );
            return serving.mcp_tools("default").cloned().unwrap_or_default();
        }
        *lists = next;
        let own = Catalog::of_tools(tools, RETENTION);
        own.agents
            .values()
            .next()
            .map(|agent| own.mcp_tools(agent))
            .unwrap_or_default()
    }

    /// Of two tools with one name, the one that was listed last stands.
    fn generation(&self, lists: &[List]) -> Served<DoorParts> {
        let (catalog, mut registry) = (
            Catalog::of_tools(lists.iter().flat_map(|list| list.tools.clone()), RETENTION),
            Registry::default(),
        );
        for tool in catalog.tools.values() {
            registry.register(tool.clone(), self.server.capability(tool, &tool.name, None));
        }
        let parts = DoorParts::of(&catalog).open_to(self.page_origins.clone());
        let plugins = Plugins::of_server(self.server.clone());
        Served::new(Generation::new(catalog, registry), &plugins, parts)
    }

    /// A tool that cannot be guarded is left out and named.
    fn contracts(&self, definitions: &[RawJson]) -> Vec<Arc<Tool>> {
        let mut names: HashSet<_> = self
            .wrapping
            .max_output
            .iter()
            .map(|_| BuiltIn::GetResult.name().to_owned())
            .collect();
        let contract = |definition: &RawJson| {
            let unique = |(tool, repairs): (Tool, Vec<String>)| {
                for repair in repairs {
                    tracing::warn!(
                        "in the tool {}, {}",
                        printable(&tool.name),
                        printable(&repair)
                    );
                }
                names
                    .insert(tool.name.clone())
                    .then_some(tool)
                    .ok_or_else(|| "another tool has its name".to_owned())
            };
            let left_out = |reason: &String| {
                let name = definition
                    .as_raw()
                    .get("name")
                    .map_or("with no name", Raw::text);
                tracing::warn!(
                    "the tool {} is left out: {}",
                    printable(name),
                    printable(reason)
                );
            };
            Tool::wrapping(PLUGIN, definition.as_raw(), self.wrapping)
                .and_then(unique)
                .inspect_err(left_out)
                .ok()
        };
        definitions
            .iter()
            .filter_map(contract)
            .map(Arc::new)
            .collect()
    }
}
