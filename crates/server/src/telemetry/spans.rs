//! The few messages of OTLP that an export of spans needs, in both of its encodings.

use interlock_engine::{Clock, Observation, Status, SystemClock, Trace};
use prost::Message;
use serde::{Serialize, Serializer};

const KIND_SERVER: i32 = 2;
const STATUS_ERROR: i32 = 2;

#[derive(Message, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Export {
    #[prost(message, repeated, tag = 1)]
    resource_spans: Vec<ResourceSpans>,
}

#[derive(Message, Serialize)]
#[serde(rename_all = "camelCase")]
struct ResourceSpans {
    #[prost(message, required, tag = 1)]
    resource: Resource,
    #[prost(message, repeated, tag = 2)]
    scope_spans: Vec<ScopeSpans>,
}

#[derive(Message, Serialize)]
struct Resource {
    #[prost(message, repeated, tag = 1)]
    attributes: Vec<Attribute>,
}

#[derive(Message, Serialize)]
struct ScopeSpans {
    #[prost(message, repeated, tag = 2)]
    spans: Vec<Span>,
}

#[derive(Message, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Span {
    #[prost(bytes, tag = 1)]
    #[serde(serialize_with = "hex")]
    trace_id: Vec<u8>,
    #[prost(bytes, tag = 2)]
    #[serde(serialize_with = "hex")]
    span_id: Vec<u8>,
    #[prost(bytes, tag = 4)]
    #[serde(serialize_with = "hex")]
    parent_span_id: Vec<u8>,
    #[prost(string, tag = 5)]
    name: String,
    #[prost(int32, tag = 6)]
    kind: i32,
    #[prost(fixed64, tag = 7)]
    #[serde(serialize_with = "digits")]
    start_time_unix_nano: u64,
    #[prost(fixed64, tag = 8)]
    #[serde(serialize_with = "digits")]
    end_time_unix_nano: u64,
    #[prost(message, repeated, tag = 9)]
    attributes: Vec<Attribute>,
    #[prost(message, required, tag = 15)]
    status: SpanStatus,
}

#[derive(Message, Serialize)]
struct SpanStatus {
    #[prost(int32, tag = 3)]
    code: i32,
}

#[derive(Message, Serialize)]
struct Attribute {
    #[prost(string, tag = 1)]
    key: String,
    #[prost(message, required, tag = 2)]
    value: Text,
}

#[derive(Message, Serialize)]
#[serde(rename_all = "camelCase")]
struct Text {
    #[prost(string, required, tag = 1)]
    string_value: String,
}

impl Export {
    pub fn new(resource: &[(String, String)], spans: Vec<Span>) -> Self {
        let resource = Resource {
            attributes: resource
                .iter()
                .map(|(key, value)| attribute(key, value))
                .collect(),
        };
        Export {
            resource_spans: vec![ResourceSpans {
                resource,
                scope_spans: vec![ScopeSpans { spans }],
            }],
        }
    }
}

impl Span {
    /// Named by OpenTelemetry's conventions for a tool's execution.
    pub fn new(seen: &Observation<'_>, trace: Trace) -> Self {
        let Observation {
            answer,
            tool,
            agent,
            tenant,
            took,
            ..
        } = seen;
        let tool = tool.unwrap_or_default();
        let end = SystemClock.now().unsigned_abs() * 1_000_000;
        let facts = [
            ("gen_ai.operation.name", "execute_tool"),
            ("gen_ai.tool.name", tool),
            ("gen_ai.tool.call.id", &answer.id),
            ("gen_ai.agent.name", agent),
            ("interlock.tenant", tenant),
            ("interlock.status", answer.status.name()),
            ("interlock.replayed", &answer.replayed.to_string()),
            ("interlock.attempts", &answer.attempts.to_string()),
            (
                "error.type",
                answer.error.as_ref().map_or("", |error| &error.code),
            ),
        ];
        let is_error = matches!(
            answer.status,
            Status::Refused | Status::Failed | Status::Unknown
        );
        Span {
            trace_id: trace.id.to_be_bytes().into(),
            span_id: trace.span.to_be_bytes().into(),
            parent_span_id: trace
                .parent
                .map(|parent| parent.to_be_bytes().into())
                .unwrap_or_default(),
            name: format!("execute_tool {tool}").trim().into(),
            kind: KIND_SERVER,
            start_time_unix_nano: end.saturating_sub(took.as_nanos() as u64),
            end_time_unix_nano: end,
            attributes: facts
                .iter()
                .filter(|(_, value)| !value.is_empty())
                .map(|(key, value)| attribute(key, value))
                .collect(),
            status: SpanStatus {
                code: if is_error { STATUS_ERROR } else { 0 },
            },
        }
    }
}

fn attribute(key: &str, value: &str) -> Attribute {
    Attribute {
        key: key.into(),
        value: Text {
            string_value: value.into(),
        },
    }
}

fn hex<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(
        &bytes
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect::<String>(),
    )
}

fn digits<S: Serializer>(number: &u64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(number)
}
