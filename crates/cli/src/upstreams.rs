//! What a catalog's MCP servers list now.

use std::collections::HashMap;

use futures_util::future::join_all;
use interlock_contract::{Catalog, Lock, Tool};
use interlock_json::{Json, Object};
use interlock_plugins::Plugins;
use interlock_runtime::environment;

/// By plugin: its definitions by name, or a sentence on why they could not be had.
pub type Listings = HashMap<String, Result<HashMap<String, Json>, String>>;

/// Starts the servers of the tools that are `wanted`, and stops them again.
pub async fn list(
    catalog: &Catalog,
    wanted: impl Fn(&Tool, &(String, String)) -> bool,
) -> Listings {
    let tools: HashMap<_, _> = catalog
        .upstream_tools()
        .filter(|(tool, key)| wanted(tool, key))
        .map(|(tool, (plugin, _))| (plugin, &tool.name))
        .collect();
    let of_one = async |(plugin, tool): (String, &String)| {
        let listing = async {
            let (plugins, _) = Plugins::default()
                .next(
                    (catalog, &Lock::default()),
                    catalog.tools.get(tool),
                    false,
                    &environment,
                )
                .map_err(|faults| {
                    faults
                        .0
                        .iter()
                        .map(|fault| fault.message.as_str())
                        .collect::<Vec<_>>()
                        .join(" ")
                })?;
            let server = plugins.server(&plugin).ok_or("It is no MCP server.")?;
            let definitions = server
                .connection(None)
                .await
                .map(|connection| connection.tools.clone());
            server.stop().await;
            let parsed = definitions?
                .into_iter()
                .rev()
                .filter_map(|definition| definition.parse().ok());
            Ok(parsed
                .filter_map(|definition| {
                    Some((definition.text("name")?.to_owned(), content(&definition)))
                })
                .collect())
        };
        (plugin.clone(), listing.await)
    };
    join_all(tools.into_iter().map(of_one))
        .await
        .into_iter()
        .collect()
}

/// What a pin holds of a definition.
fn content(definition: &Json) -> Json {
    let parts = ["description", "annotations", "inputSchema", "outputSchema"].into_iter();
    parts
        .filter_map(|key| Some((key.to_owned(), definition.get(key)?.clone())))
        .collect::<Object>()
        .into()
}
