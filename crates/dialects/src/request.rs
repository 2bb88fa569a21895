//! What a request tells the guard about its reply.

use interlock_json::{Members, Raw};

use crate::providers::either;

/// The objects in which a cap may stand, besides the request itself.
const SETTINGS: [&str; 4] = [
    "generationConfig",
    "generation_config",
    "inferenceConfig",
    "options",
];
const CAPS: [&str; 8] = [
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
    "max_new_tokens",
    "maxOutputTokens",
    "maxTokens",
    "n_predict",
    "num_predict",
];

/// Whether a body has a list of tools at any depth, as those of a batch have.
pub fn offers_tools(body: &[u8]) -> bool {
    let body = String::from_utf8_lossy(body);
    // Inside a string the quotes would be escaped.
    let mut after_names = ["\"tools\"", "\"functions\""]
        .into_iter()
        .flat_map(|name| body.split(name).skip(1));
    after_names.any(|after| {
        let start = after.chars().filter(|c| !c.is_ascii_whitespace());
        start.take(3).eq(":[{".chars())
    })
}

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
        let settings = SETTINGS.map(|name| request.object(name));
        let places = settings.iter().chain([&request]);
        let caps = places.flat_map(|place| CAPS.map(|name| place.get(name)));
        let cap = caps.filter_map(|cap| match cap?.parse() {
            Ok(interlock_json::Json::Number(cap)) => cap.as_u64().filter(|cap| *cap > 0),
            _ => None,
        });
        let tools = ["tools", "functions"]
            .into_iter()
            .flat_map(|name| request.list(name))
            .chain(request.object("toolConfig").list("tools"));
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
        .unwrap_or_else(|| vec![either(&members, "function", "toolSpec").unwrap_or(tool)])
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
        .map(|name| definition.object(name))
        .into_iter()
        .chain([definition.object("inputSchema").object("json")])
        .any(|schema| !schema.list("required").is_empty());
    definition
        .string("name")
        .filter(|_| requires)
        .map(String::from)
}
