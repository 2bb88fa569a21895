//! Turns that only look cut, and what the model is told of those that are.

use interlock_dialects::Format::{self, *};
use interlock_dialects::{Ending, Problem};
use serde_json::{Value, json};

use crate::replies::*;

fn call() -> Value {
    json!({ "index": 0, "id": "a", "function": { "name": "f", "arguments": "{}" } })
}

fn tool_use(kind: &str) -> Value {
    json!({ "type": kind, "id": kind, "name": "f", "input": { "a": 1 } })
}

/// The guard and a posted turn must agree.
fn is_at_cap(format: Format, body: &str) -> bool {
    let mut guard = guard_with(format, &json!({ "max_tokens": 200 }));
    guard.push(body.as_bytes());
    let cut = read(format, body, Some(200)).1;
    assert_eq!(finish(guard, Ending::Complete).problems.pop(), cut);
    cut.inspect(|cut| assert_eq!(*cut, Problem::TokenCap))
        .is_some()
}

#[test]
fn reasoning_may_lie_outside_the_cap() {
    for (total, reasoning, expected) in [
        (950, 900, false),
        (200, 0, true),
        (200, 150, true),
        (1100, 900, true),
    ] {
        let usage = json!({ "completion_tokens": total, "completion_tokens_details": { "reasoning_tokens": reasoning } });
        let choice =
            json!({ "message": { "tool_calls": [call()] }, "finish_reason": "tool_calls" });
        let whole = json!({ "choices": [choice], "usage": usage }).to_string();
        let last = sse([json!({ "choices": [], "usage": usage })]) + "data: [DONE]";
        let streamed = chat_stream(json!([call()]), "tool_calls").replace("data: [DONE]", &last);
        assert_eq!(
            [whole, streamed].map(|body| is_at_cap(OpenAiChat, &body)),
            [expected; 2],
            "{usage}"
        );
    }
}

#[test]
fn a_server_tool_gives_the_model_its_cap_anew() {
    for (first, tokens, expected) in [
        ("server_tool_use", 340, false),
        ("server_tool_use", 200, true),
        ("text", 340, true),
    ] {
        let (blocks, usage) = (
            [tool_use(first), tool_use("tool_use")],
            json!({ "output_tokens": tokens }),
        );
        let whole =
            json!({ "content": blocks, "stop_reason": "tool_use", "usage": usage }).to_string();
        let starts = blocks.iter().enumerate().flat_map(|(index, block)| {
            [
                json!({ "type": "content_block_start", "index": index, "content_block": block }),
                json!({ "type": "content_block_stop", "index": index }),
            ]
        });
        let end = json!({ "type": "message_delta", "delta": { "stop_reason": "tool_use" }, "usage": usage });
        let streamed = sse(starts.chain([end, json!({ "type": "message_stop" })]));
        assert_eq!(
            [whole, streamed].map(|body| is_at_cap(Anthropic, &body)),
            [expected; 2],
            "{first} {tokens}"
        );
    }
}

#[test]
fn a_missing_finish_reason_is_named_and_less_is_not_asked_for() {
    let stream = sse([chat_chunk(json!({ "tool_calls": [call()] }), None)]) + "data: [DONE]\n\n";
    let output = guarded(OpenAiChat, stream).output;
    assert!(
        output.contains("no finish reason") && !output.contains("less"),
        "{output}"
    );
}

#[test]
fn a_policy_stop_keeps_its_value_and_gives_no_advice() {
    let refusal =
        json!({ "content": [tool_use("tool_use")], "stop_reason": "refusal" }).to_string();
    let filtered = chat_stream(json!([call()]), "content_filter");
    for (format, body, stop) in [
        (Anthropic, refusal, "refusal"),
        (OpenAiChat, filtered, "content_filter"),
    ] {
        let output = guarded(format, body).output;
        assert_eq!(
            read(format, &output, None),
            (Vec::new(), Some(Problem::Stop(stop.into())))
        );
        assert!(
            output.contains("was withheld") && !output.contains("again"),
            "{output}"
        );
    }
}

#[test]
fn a_turn_with_too_many_calls_is_told_the_limit() {
    let call = |number| json!({ "id": format!("c{number}"), "function": { "name": "f", "arguments": "{}" } });
    let choice = json!({ "message": { "tool_calls": Vec::from_iter((0..1025).map(call)) }, "finish_reason": "tool_calls" });
    let output = guarded(OpenAiChat, json!({ "choices": [choice] }).to_string()).output;
    assert!(
        output.contains("limit of 1,024") && !output.contains("cut off"),
        "{output}"
    );
}

#[test]
fn a_routers_clean_stop_is_not_believed_over_the_providers_own() {
    for (native, expected) in [
        ("MAX_TOKENS", Some("length")),
        ("refusal", Some("content_filter")),
        ("done", None),
    ] {
        let message = json!({ "tool_calls": [call()] });
        let choice = json!({ "message": message, "finish_reason": "tool_calls", "native_finish_reason": native });
        let cut = read(
            OpenAiChat,
            &json!({ "choices": [choice] }).to_string(),
            None,
        )
        .1;
        assert_eq!(cut, expected.map(|stop| Problem::Stop(stop.into())));
    }
}
