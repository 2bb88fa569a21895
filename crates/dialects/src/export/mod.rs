//! Tool lists that a provider accepts. What is exported only guides the model: a call is always validated
//! against the original schema.

mod flatten;
mod limits;
mod names;
mod restore;
mod strict;
mod subset;

pub use self::names::legal_tool_name;
pub use self::restore::Restorer;

use std::collections::HashSet;

use interlock_json::{Members, Object, ObjectWriter, Raw, RawJson, WriteJson};

use self::limits::most_tools;
use self::strict::Budget;
use crate::format::Format;

/// A tool list in one provider's format.
pub struct Export {
    /// The value of the request's `tools`.
    pub tools: RawJson,
    /// What was left out or loosened on the way, and what the provider would object to.
    pub findings: Vec<Finding>,
}

/// Something that the list could not do as it was asked to.
#[derive(Clone, Debug)]
pub struct Finding {
    /// `None` if it is about the whole list.
    pub tool: Option<String>,
    /// Whether the tool is missing from the list because of it.
    pub is_left_out: bool,
    /// What could not be done, and why.
    pub message: String,
}

impl Export {
    /// `definitions` is the array of an MCP tool list.
    pub fn new(definitions: Raw<'_>, format: Format, strict: bool) -> Self {
        let definitions: Vec<_> = definitions
            .items()
            .unwrap_or_default()
            .into_iter()
            .filter_map(Raw::members)
            .collect();
        let own_names: HashSet<_> = definitions
            .iter()
            .filter_map(|tool| tool.string("name"))
            .collect();
        let (mut tools, mut findings) = (Vec::new(), Vec::new());
        let mut budget = (strict && format != Format::Gemini).then(Budget::default);
        for definition in &definitions {
            let name = definition.string("name").unwrap_or_default();
            let mut note = |is_left_out, message| {
                findings.push(Finding {
                    tool: Some(name.to_string()),
                    is_left_out,
                    message,
                });
            };
            let exported = legal_tool_name(&name);
            let schema = match flatten::of_definition(definition) {
                _ if exported != name && own_names.contains(exported.as_ref()) => {
                    Err(format!("its legal name, {exported}, is another tool's"))
                }
                flat => flat,
            };
            let Ok(schema) = schema.map_err(|why| note(true, format!("It is left out: {why}.")))
            else {
                continue;
            };
            if tools.len() == most_tools(format) {
                let most = most_tools(format);
                note(
                    false,
                    format!("It is the first past this API's limit of {most} tools."),
                );
            }
            if let (None, Some(why)) = (&budget, limits::broken_by(&schema, format)) {
                note(false, format!("It cannot be made strict: {why}."));
            }
            let strict_schema = budget.as_mut().and_then(|budget| {
                let closed = strict::close(&schema, format, budget);
                closed
                    .map_err(|why| note(false, format!("It is not strict: {why}.")))
                    .ok()
            });
            let is_strict = strict_schema.is_some();
            let schema = subset::narrow(strict_schema.unwrap_or(schema), format, is_strict);
            tools.push(shape(format, &exported, definition, schema, is_strict));
        }
        findings.extend(
            about_the_list(format, strict, tools.len()).map(|message| Finding {
                tool: None,
                is_left_out: false,
                message,
            }),
        );
        if format == Format::Gemini && !tools.is_empty() {
            tools = vec![ObjectWriter::new().field("functionDeclarations", tools)];
        }
        Export {
            tools: tools.to_raw(),
            findings,
        }
    }

    /// `{ tools }`, with `findings` if there are any.
    pub fn to_json(&self) -> RawJson {
        let finding = |finding: &Finding| {
            ObjectWriter::new()
                .field("tool", &finding.tool)
                .field("left_out", finding.is_left_out)
                .field("message", &finding.message)
        };
        let findings = (!self.findings.is_empty())
            .then(|| self.findings.iter().map(finding).collect::<Vec<_>>());
        ObjectWriter::new()
            .field("tools", &self.tools)
            .optional("findings", findings)
            .finish()
    }
}

fn shape(
    format: Format,
    name: &str,
    definition: &Members,
    schema: Object,
    is_strict: bool,
) -> ObjectWriter {
    let description = definition
        .string("description")
        .filter(|text| !text.trim().is_empty());
    let with = |start: ObjectWriter| {
        start
            .field("name", name)
            .optional("description", description.as_ref())
    };
    let (function, strict) = (
        || ObjectWriter::new().field("type", "function"),
        is_strict.then_some(true),
    );
    let named = with(ObjectWriter::new());
    match format {
        Format::OpenAiChat => function().field(
            "function",
            named.field("parameters", schema).optional("strict", strict),
        ),
        // Unless told, the server may make a schema strict by itself.
        Format::OpenAiResponses => with(function())
            .field("parameters", schema)
            .field("strict", is_strict),
        Format::Anthropic => named
            .field("input_schema", schema)
            .optional("strict", strict),
        Format::Gemini => named.field("parametersJsonSchema", schema),
        Format::Bedrock => {
            let spec = named.field("inputSchema", ObjectWriter::new().field("json", schema));
            ObjectWriter::new().field("toolSpec", spec.optional("strict", strict))
        }
    }
}

fn about_the_list(format: Format, strict: bool, tools: usize) -> impl Iterator<Item = String> {
    let most = most_tools(format);
    let too_many = (tools > most).then(|| {
        format!("There are {tools} tools, and this API takes {most}. Give the agent fewer.")
    });
    let no_strict = (strict && format == Format::Gemini).then(|| {
        "Gemini has no strict tools. Set the request's function calling mode to VALIDATED."
            .to_owned()
    });
    too_many.into_iter().chain(no_strict)
}
