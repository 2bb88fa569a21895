//! Drafts from an MCP server's tool list.

use std::path::Path;

use interlock_contract::{Fault, Faults, Location, Tool, source};
use interlock_json::{Json, Object, RawJson, WriteJson};

use super::draft::{Draft, Repeats, Source};
use super::names::{plugin_name, variable_name};
use crate::diff::definitions_in;

/// `settings` are those of the `mcp` plugin.
pub fn from_definitions(
    plugin: String,
    settings: Object,
    review: &str,
    definitions: &[RawJson],
) -> Source {
    let settings = Object::default().with("mcp", settings).into();
    let mut source = Source {
        plugin,
        settings,
        review: review.into(),
        drafts: Vec::new(),
        left_out: Vec::new(),
    };
    for definition in definitions {
        match Tool::wrapping(&source.plugin, definition.as_raw(), None) {
            Ok(tool) => {
                let why = if tool.is_write() {
                    "the server does not say that it only reads"
                } else {
                    "only the server's word says that it changes nothing"
                };
                let repeats = tool.is_write().then_some(Repeats {
                    is_harmless: tool.idempotency.idempotent,
                    header: None,
                });
                let run = Object::default().with("tool", tool.name.as_str());
                source.add(Draft::new(
                    &tool.name,
                    &tool.description.summary,
                    tool.input.json().clone(),
                    repeats,
                    why.into(),
                    run,
                ));
            }
            Err(why) => source.left_out.push((
                definition
                    .as_raw()
                    .get("name")
                    .map_or("with no name", |name| name.text())
                    .into(),
                why,
            )),
        }
    }
    source
}

/// Drafts from a file with the result of `tools/list`.
pub fn from_saved_list(path: &Path, plugin: Option<String>) -> Result<Source, Faults> {
    let saved = source::load_value(path)?;
    let no_list = || {
        Fault::new(
            &Location::whole_file(path),
            "This is not a list of MCP tools.",
            "Save the server's answer to tools/list, with its `tools`.",
        )
    };
    let definitions: Vec<_> = definitions_in(&saved)
        .ok_or_else(no_list)?
        .iter()
        .map(Json::to_raw)
        .collect();
    let plugin = plugin
        .unwrap_or_else(|| plugin_name(&path.file_stem().unwrap_or_default().to_string_lossy()));
    let settings = Object::default().with("url", format!("${{{}}}", variable_name(&plugin, "url")));
    Ok(from_definitions(
        plugin,
        settings,
        "a saved list does not say where its server is; give its url or its command",
        &definitions,
    ))
}
