//! The tools that the gateway answers itself.

use std::sync::LazyLock;

use interlock_json::{Json, MAX_DEPTH, parse};

use crate::schema::{Schema, Violation};

/// A tool that needs no plugin, since the gateway answers it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuiltIn {
    /// Gives the answer of an earlier call, or another page of its result.
    GetResult,
    /// Ends a run with a final message, if its calls bear the stated outcome out.
    FinishRun,
    /// Finds an agent's tools by a few words.
    SearchTools,
    /// Calls a read that a search found.
    CallReadTool,
    /// Calls a write that a search found.
    CallWriteTool,
}

static INPUTS: LazyLock<[Option<Schema>; 5]> =
    LazyLock::new(|| BuiltIn::ALL.map(|tool| Schema::compile(tool.input()).ok()));

impl BuiltIn {
    /// Every one, in the order of declaration.
    pub const ALL: [BuiltIn; 5] = [
        BuiltIn::GetResult,
        BuiltIn::FinishRun,
        BuiltIn::SearchTools,
        BuiltIn::CallReadTool,
        BuiltIn::CallWriteTool,
    ];

    /// The name by which a model calls it.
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

    /// What is wrong with a call's arguments, undeclared ones included.
    pub fn violations(self, arguments: &Json) -> Vec<Violation> {
        INPUTS[self as usize]
            .iter()
            .flat_map(|schema| schema.violations_of_arguments(arguments))
            .collect()
    }

    /// The JSON Schema of its arguments.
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
}
