//! Replies to test with, and the two ways to read one.

use interlock_dialects::{Ending, Format, Guard, Problem, RequestInfo, Turn, Unusable};
use serde_json::{Value, json};

pub fn captured(format: Format, cap: u32, extension: &str) -> String {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/dialects/captured");
    std::fs::read_to_string(format!("{folder}/{}.{cap}.{extension}", format.name())).unwrap()
}

pub const CAPTURED: [Format; 3] = [
    Format::OpenAiChat,
    Format::OpenAiResponses,
    Format::Anthropic,
];

pub fn sse(events: impl IntoIterator<Item = Value>) -> String {
    events
        .into_iter()
        .map(|event| format!("data: {event}\n\n"))
        .collect()
}

pub fn chat_chunk(delta: Value, stop: Option<&str>) -> Value {
    json!({ "id": "c", "choices": [{ "index": 0, "delta": delta, "finish_reason": stop }] })
}

/// A chunk for each fragment of `tool_calls`, and then the end.
pub fn chat_stream(fragments: Value, stop: &str) -> String {
    let chunks = fragments
        .as_array()
        .unwrap()
        .iter()
        .map(|call| chat_chunk(json!({ "tool_calls": [call] }), None));
    sse(chunks.chain([chat_chunk(json!({}), Some(stop))])) + "data: [DONE]\n\n"
}

pub fn gemini_chunk(parts: Value, stop: Option<&str>) -> Value {
    json!({ "candidates": [{ "content": { "role": "model", "parts": parts }, "finishReason": stop }] })
}

/// A clean stream with text and one call, for each format that has streams.
pub fn clean_streams() -> Vec<(Format, String)> {
    let call = json!({ "functionCall": { "name": "write_file", "args": { "path": "é" } }, "thoughtSignature": "c2ln" });
    let chunks = [
        json!([{ "text": "Soñé" }]),
        json!([call]),
        json!([{ "text": "" }]),
    ];
    let chunks: Vec<_> = chunks
        .into_iter()
        .zip([None, None, Some("STOP")])
        .map(|(parts, stop)| gemini_chunk(parts, stop))
        .collect();
    let array = format!(
        "[{}]",
        chunks
            .iter()
            .map(Value::to_string)
            .collect::<Vec<_>>()
            .join(",\r\n")
    );
    let gemini = [sse(chunks).replace('\n', "\r\n"), array].map(|text| (Format::Gemini, text));
    CAPTURED
        .map(|format| (format, captured(format, 100, "sse")))
        .into_iter()
        .chain(gemini)
        .collect()
}

/// Each call as its name and its text.
pub fn read(format: Format, body: &str, cap: Option<u64>) -> (Vec<String>, Option<Problem>) {
    let turn = Turn::read(format, body, cap, &|tool| tool == "write_file").unwrap();
    let calls = turn
        .calls
        .iter()
        .map(|call| format!("{} {}", call.name, call.arguments().unwrap_or("?".into())));
    (calls.collect(), turn.cut)
}

#[derive(Debug, PartialEq)]
pub struct Guarded {
    pub output: String,
    pub problems: Vec<Problem>,
    pub end: Result<(), Unusable>,
}

pub fn guard_with(format: Format, request: &Value) -> Guard {
    let request = request.to_string();
    Guard::new(format.into(), 1 << 20, move || {
        RequestInfo::of(request.as_bytes())
    })
}

pub fn finish(mut guard: Guard, ending: Ending) -> Guarded {
    let end = guard.finish(ending);
    let problems = guard
        .take_withheld()
        .into_iter()
        .map(|withheld| withheld.problem)
        .collect();
    Guarded {
        output: String::from_utf8_lossy(&guard.take_output()).into(),
        problems,
        end,
    }
}

pub fn guarded(format: Format, body: impl AsRef<[u8]>) -> Guarded {
    let tools =
        json!({ "tools": [{ "name": "write_file", "parameters": { "required": ["path"] } }] });
    let mut guard = guard_with(format, &tools);
    guard.push(body.as_ref());
    finish(guard, Ending::Complete)
}
