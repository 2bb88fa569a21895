//! Drafts from an MCP server's tool list.

use std::path::Path;

use interlock_contract::{Fault, Faults, Location, Tool, Wrapping, source};
use interlock_json::{Json, Object, RawJson, WriteJson};

use super::decision::Decision;
use super::draft::{Draft, Repeats};
use super::names::{plugin_name, variable_name};
use super::source::{LeftOut, Source};
use crate::diff::definitions_in;

/// `settings` are those of the `mcp` plugin.
pub fn from_definitions(
    plugin: String,
    settings: Object,
    review: &str,
    definitions: &[RawJson],
) -> Source {
    let settings = Object::default().with("mcp", settings).into();
    let mut source = Source::new(plugin, settings, review.into());
    for definition in definitions {
        match Tool::wrapping(&source.plugin, definition.as_raw(), Wrapping::default()) {
            Ok((tool, losses)) => source.add(Draft {
                losses,
                ..draft(&tool)
            }),
            Err(reason) => {
                let name = definition
                    .as_raw()
                    .get("name")
                    .and_then(|name| name.string());
                source.left_out.push(LeftOut {
                    name: name.map_or("A tool with no name".into(), String::from),
                    reason,
                    labels: Vec::new(),
                });
            }
        }
    }
    source
}

fn draft(tool: &Tool) -> Draft {
    let repeats = tool.is_write().then_some(Repeats {
        is_harmless: tool.idempotency.idempotent,
        sets_state: false,
        header: None,
    });
    let run = Object::default().with("tool", tool.name.as_str());
    let input = tool.input.json().clone();
    let mut draft = Draft::new(&tool.name, &tool.description.summary, input, repeats, run);
    if !tool.is_write() {
        draft.decisions.push(Decision::ReadByHint);
    }
    let definition = tool.source.parse().unwrap_or_default();
    if let Some(title) = definition
        .text("title")
        .filter(|title| !title.trim().is_empty())
    {
        draft.fields.insert("title", title);
    }
    if let Some(meta) = definition
        .get("_meta")
        .filter(|meta| meta.as_object().is_some())
    {
        draft.fields.insert("meta", meta.clone());
        if meta.pointer("/ui/resourceUri").is_some() {
            draft.decisions.push(Decision::Resources);
        }
    }
    draft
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
    let definitions = definitions_in(&saved).ok_or_else(no_list)?;
    let definitions: Vec<_> = definitions.iter().map(Json::to_raw).collect();
    let plugin = plugin
        .unwrap_or_else(|| plugin_name(&path.file_stem().unwrap_or_default().to_string_lossy()));
    let settings = Object::default().with("url", format!("${{{}}}", variable_name(&plugin, "url")));
    let review = "a saved list does not say where its server is; give its url or its command";
    Ok(from_definitions(plugin, settings, review, &definitions))
}
