//! What a request tells the guard about its reply.

use interlock_json::{Members, Raw};

use crate::providers::either;

/// Only this is kept of a request: no prompt and no credential.
#[derive(Debug, Default)]
pub struct RequestInfo {
    /// The limit on output tokens.
    pub(crate) cap: Option<u64>,
    /// The tools that require an argument.
    tools_with_required_arguments: Vec<String>,
}

impl RequestInfo {
    /// Reads a request to any of the providers. One that cannot be read tells nothing.
    pub fn of(body: &[u8]) -> Self {
        let body = String::from_utf8_lossy(body);
        let request = Members::parse(body.trim_start_matches('\u{feff}')).unwrap_or_default();
        let config =
            either(&request, "generationConfig", "generation_config").and_then(Raw::members);
        let caps = [
            "max_tokens",
            "max_completion_tokens",
            "max_output_tokens",
            "n_predict",
        ]
        .map(|name| request.get(name))
        .into_iter()
        .chain([config.and_then(|config| either(&config, "maxOutputTokens", "max_output_tokens"))]);
        let cap = caps.filter_map(|cap| match cap?.parse() {
            Ok(interlock_json::Json::Number(cap)) => cap.as_u64().filter(|cap| *cap > 0),
            _ => None,
        });
        let tools = ["tools", "functions"]
            .into_iter()
            .flat_map(|name| request.list(name));
        RequestInfo {
            cap: cap.min(),
            tools_with_required_arguments: tools
                .flat_map(definitions)
                .filter_map(name_if_requires_arguments)
                .collect(),
        }
    }

    pub(crate) fn takes_arguments(&self, tool: &str) -> bool {
        self.tools_with_required_arguments
            .iter()
            .any(|name| name == tool)
    }
}

fn definitions(tool: Raw<'_>) -> Vec<Raw<'_>> {
    let members = tool.members().unwrap_or_default();
    let group =
        either(&members, "functionDeclarations", "function_declarations").or(members.get("tools"));
    group
        .and_then(Raw::items)
        .unwrap_or_else(|| vec![members.given("function").unwrap_or(tool)])
}

fn name_if_requires_arguments(definition: Raw<'_>) -> Option<String> {
    let definition = definition.members()?;
    let schemas = [
        "parameters",
        "input_schema",
        "parametersJsonSchema",
        "parameters_json_schema",
    ];
    let requires = schemas
        .iter()
        .any(|name| !definition.object(name).list("required").is_empty());
    definition
        .string("name")
        .filter(|_| requires)
        .map(String::from)
}
