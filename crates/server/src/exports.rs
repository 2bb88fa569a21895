//! A generation's tools in the providers' formats, and the way back from them.

use std::collections::HashMap;
use std::sync::OnceLock;

use interlock_contract::Catalog;
use interlock_dialects::{Export, Format, Restorer, legal_tool_name};
use interlock_engine::{ArgumentText, CallRequest, Generation};
use interlock_json::RawJson;

pub(crate) struct Exports {
    /// By agent, format and strictness.
    lists: HashMap<(String, Format, bool), OnceLock<RawJson>>,
    /// The tools that are exported under another name, by that name.
    renamed: HashMap<String, String>,
    restorers: HashMap<String, OnceLock<Restorer>>,
}

impl Exports {
    pub fn new(catalog: &Catalog) -> Self {
        {
            let variants = Format::ALL
                .into_iter()
                .flat_map(|format| [(format, false), (format, true)]);
            let lists = catalog.agents.keys().flat_map(|agent| {
                variants
                    .clone()
                    .map(|(format, strict)| ((agent.clone(), format, strict), OnceLock::new()))
            });
            let names = catalog
                .tools
                .keys()
                .map(|name| (legal_tool_name(name).into_owned(), name.clone()));
            Exports {
                lists: lists.collect(),
                renamed: names.filter(|(legal, name)| legal != name).collect(),
                restorers: catalog
                    .tools
                    .keys()
                    .map(|name| (name.clone(), OnceLock::new()))
                    .collect(),
            }
        }
    }

    pub fn list(
        &self,
        generation: &Generation,
        agent: &str,
        format: Format,
        strict: bool,
    ) -> Option<RawJson> {
        let kept = self.lists.get(&(agent.into(), format, strict))?;
        let definitions = generation.mcp_tools(agent)?;
        Some(
            kept.get_or_init(|| Export::new(definitions.as_raw(), format, strict).to_json())
                .clone(),
        )
    }

    /// The catalog's name for a tool that a model named. Another agent's tool keeps the name that was sent.
    pub fn tool_name<'a>(&'a self, generation: &Generation, agent: &str, sent: &'a str) -> &'a str {
        let is_own = |name: &str| generation.contract(agent, name).is_some();
        self.renamed
            .get(sent)
            .filter(|name| !is_own(sent) && is_own(name))
            .map_or(sent, String::as_str)
    }

    /// Gives a call that follows an exported list the catalog's names. See [`Restorer::restore`].
    pub fn restore(&self, generation: &Generation, request: &mut CallRequest, strict: bool) {
        if self.renamed.contains_key(&request.tool) {
            request.tool = self
                .tool_name(generation, &request.caller.agent, &request.tool)
                .into();
        }
        let tool = generation.contract(&request.caller.agent, &request.tool);
        if let (Some(tool), Some(restorer), ArgumentText::Text(text)) = (
            tool,
            self.restorers.get(&request.tool),
            &mut request.arguments,
        ) && text.len() <= generation.catalog.limits.argument_bytes
            && let Some(restored) = restorer
                .get_or_init(|| Restorer::new(tool.input.json()))
                .restore(text, strict)
        {
            *text = restored;
        }
    }
}
