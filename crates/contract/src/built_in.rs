//! The tools that the gateway answers itself.

use std::sync::LazyLock;

use interlock_json::{Json, MAX_DEPTH, ObjectWriter, RawJson, WriteJson, parse};

use crate::{Agent, Schema, Violation};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuiltIn {
    GetResult,
    FinishRun,
    SearchTools,
    CallReadTool,
    CallWriteTool,
}

static INPUTS: LazyLock<[Option<Schema>; 5]> =
    LazyLock::new(|| BuiltIn::ALL.map(|tool| Schema::compile(tool.input()).ok()));

impl BuiltIn {
    pub const ALL: [BuiltIn; 5] = [
        BuiltIn::GetResult,
        BuiltIn::FinishRun,
        BuiltIn::SearchTools,
        BuiltIn::CallReadTool,
        BuiltIn::CallWriteTool,
    ];

    pub fn name(self) -> &'static str {
        match self {
            BuiltIn::GetResult => "get_result",
            BuiltIn::FinishRun => "finish_run",
            BuiltIn::SearchTools => "search_tools",
            BuiltIn::CallReadTool => "call_read_tool",
            BuiltIn::CallWriteTool => "call_write_tool",
        }
    }

    /// Its first argument, a string.
    pub fn argument(self) -> &'static str {
        match self {
            BuiltIn::GetResult => "call_id",
            BuiltIn::FinishRun => "message",
            BuiltIn::SearchTools => "query",
            BuiltIn::CallReadTool | BuiltIn::CallWriteTool => "tool",
        }
    }

    pub fn violations(self, arguments: &Json) -> Vec<Violation> {
        INPUTS[self as usize]
            .iter()
            .flat_map(|schema| schema.violations_of_arguments(arguments))
            .collect()
    }

    pub fn input(self) -> Json {
        let (required, other) = match self {
            BuiltIn::GetResult => ("", r#", "offset": { "type": "integer", "minimum": 0 }"#),
            BuiltIn::FinishRun => ("", ""),
            BuiltIn::SearchTools => (
                "",
                r#", "limit": { "type": "integer", "minimum": 1, "maximum": 20 }"#,
            ),
            BuiltIn::CallReadTool | BuiltIn::CallWriteTool => (
                r#", "arguments""#,
                r#", "arguments": { "type": "object", "additionalProperties": true }"#,
            ),
        };
        let first = self.argument();
        let properties = format!(r#"{{ "{first}": {{ "type": "string" }}{other} }}"#);
        let text = format!(
            r#"{{ "type": "object", "required": ["{first}"{required}], "properties": {properties} }}"#
        );
        parse(&text, MAX_DEPTH).unwrap_or_default()
    }

    pub fn description(self, agent: &Agent) -> String {
        match self {
            BuiltIn::GetResult => "Get the answer of an earlier call that was pending, running or unknown, or with offset \
                another page of a result that was cut. It waits a few seconds, and changes nothing. Use it instead of \
                sending the call again."
                .into(),
            BuiltIn::FinishRun => format!(
                "End the task with your final message. It must start with one of: {}. It is accepted only if the calls that you made bear that outcome out.",
                agent.outcome_prefixes()
            ),
            BuiltIn::SearchTools => format!(
                "Find the tools for a task among the {} that you have. Say in a few words what you want to do. Each match \
                comes with its description, its arguments, and which tool to call it with.",
                agent.tools.len()
            ),
            BuiltIn::CallReadTool => "Call a tool that search_tools found and that only reads. It changes nothing.".into(),
            BuiltIn::CallWriteTool => "Call a tool that search_tools found and that changes something.".into(),
        }
    }

    pub(crate) fn mcp_definition(self, agent: &Agent) -> RawJson {
        let only_reads = !matches!(self, BuiltIn::FinishRun | BuiltIn::CallWriteTool);
        ObjectWriter::new()
            .field("name", self.name())
            .field("description", self.description(agent))
            .field("inputSchema", self.input())
            .field(
                "annotations",
                ObjectWriter::new().field("readOnlyHint", only_reads),
            )
            .to_raw()
    }
}
