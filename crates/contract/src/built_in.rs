//! The tools that the gateway answers itself.

use std::sync::LazyLock;

use interlock_json::{Json, Object, ObjectWriter, RawJson, WriteJson};

use crate::{Agent, Schema, Violation};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuiltIn {
    GetResult,
    FinishRun,
}

static INPUTS: LazyLock<[Option<Schema>; 2]> =
    LazyLock::new(|| [BuiltIn::GetResult, BuiltIn::FinishRun].map(|tool| Schema::compile(tool.input()).ok()));

impl BuiltIn {
    pub fn name(self) -> &'static str {
        match self {
            BuiltIn::GetResult => "get_result",
            BuiltIn::FinishRun => "finish_run",
        }
    }

    /// Its one required argument, a string.
    pub fn argument(self) -> &'static str {
        match self {
            BuiltIn::GetResult => "call_id",
            BuiltIn::FinishRun => "message",
        }
    }

    pub fn violations(self, arguments: &Json) -> Vec<Violation> {
        INPUTS[self as usize].iter().flat_map(|schema| schema.violations_of_arguments(arguments)).collect()
    }

    fn input(self) -> Json {
        let mut properties =
            Object::default().with(self.argument(), Object::default().with("type", "string"));
        if self == BuiltIn::GetResult {
            // A result is never cut, so its only page starts at 0.
            properties.insert(
                "offset",
                Object::default().with("type", "integer").with("minimum", 0).with("maximum", 0),
            );
        }
        Object::default()
            .with("type", "object")
            .with("required", Json::Array(vec![self.argument().into()]))
            .with("properties", properties)
            .into()
    }

    pub fn description(self, agent: &Agent) -> String {
        match self {
            BuiltIn::GetResult => "Get the answer of an earlier call that was pending, running or unknown. It waits a few seconds, \
                and changes nothing. Use it instead of sending the call again."
                .into(),
            BuiltIn::FinishRun => format!(
                "End the task with your final message. It must start with one of: {}. It is accepted only if the calls that you made bear that outcome out.",
                agent.outcome_prefixes()
            ),
        }
    }

    pub(crate) fn mcp_definition(self, agent: &Agent) -> RawJson {
        ObjectWriter::new()
            .field("name", self.name())
            .field("description", self.description(agent))
            .field("inputSchema", self.input())
            .field("annotations", ObjectWriter::new().field("readOnlyHint", self == BuiltIn::GetResult))
            .to_raw()
    }
}
