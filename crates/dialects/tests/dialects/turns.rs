//! Which calls a response holds, and whether they may run.

use interlock_dialects::Format::{self, *};
use interlock_dialects::{Problem, Turn};
use serde_json::{Value, json};

use crate::replies::*;

fn function(name: &str, arguments: &str) -> Value {
    json!({ "name": name, "arguments": arguments })
}

#[test]
fn a_real_model_is_whole_under_a_high_cap_and_cut_under_a_low_one() {
    for (format, extension) in CAPTURED
        .into_iter()
        .flat_map(|format| [(format, "sse"), (format, "json")])
    {
        let (calls, cut) = read(format, &captured(format, 100, extension), Some(100));
        assert!(
            matches!(&calls[..], [call] if call.starts_with("write_file {") && call.contains("lazy dog")),
            "{calls:?}"
        );
        assert_eq!(cut, None);
        let (calls, cut) = read(format, &captured(format, 33, extension), Some(33));
        assert!(calls.len() == 1 && cut.is_some(), "{format:?} {extension}");
    }
}

#[test]
fn a_cut_shows_in_the_stop_the_end_the_text_or_the_tokens() {
    let call = |arguments| json!([{ "index": 0, "id": "a", "function": function("write_file", arguments) }]);
    let whole = chat_stream(call(r#"{"path":"a"}"#), "tool_calls");
    let usage = sse([json!({ "choices": [], "usage": { "completion_tokens": 64 } })]);
    let counted = whole.replace("data: [DONE]", &(usage + "data: [DONE]"));
    let cases = [
        (whole.clone(), None, None),
        (counted.clone(), Some(65), None),
        (counted, Some(64), Some(Problem::TokenCap)),
        (
            whole.replace(r#""finish_reason":"tool_calls""#, r#""finish_reason":null"#),
            None,
            Some(Problem::NoStop),
        ),
        (
            chat_stream(call(r#"{"path":"a"}"#), "eos"),
            None,
            Some(Problem::Stop("eos".into())),
        ),
        (
            chat_stream(call(r#"{"path":"a"#), "tool_calls"),
            None,
            Some(Problem::Unfinished),
        ),
        (
            chat_stream(call(""), "tool_calls"),
            None,
            Some(Problem::Unfinished),
        ),
        (chat_stream(call(r#"{"a":1,}"#), "tool_calls"), None, None),
    ];
    for (body, cap, expected) in cases {
        assert_eq!(read(OpenAiChat, &body, cap).1, expected, "{body}");
    }
}

#[test]
fn only_a_listed_stop_is_clean() {
    let body = |format: Format, stop: Value| match format {
        OpenAiChat => {
            json!({ "choices": [{ "message": { "tool_calls": [{ "function": function("t", "{}") }] }, "finish_reason": stop }] })
        }
        OpenAiResponses => {
            json!({ "status": stop, "output": [{ "type": "function_call", "name": "t", "arguments": "{}" }] })
        }
        Anthropic => {
            json!({ "stop_reason": stop, "content": [{ "type": "tool_use", "name": "t", "input": {} }] })
        }
        Gemini => gemini_chunk(
            json!([{ "functionCall": { "name": "t", "args": {} } }]),
            stop.as_str(),
        ),
        Bedrock => {
            json!({ "stopReason": stop, "output": { "message": { "content": [{ "toolUse": { "name": "t", "input": {} } }] } } })
        }
    };
    let stops = "tool_calls function_call stop completed tool_use STOP length incomplete end_turn pause_turn MAX_TOKENS new";
    let clean = |format| {
        let is_clean = |stop: &&str| {
            read(format, &body(format, json!(stop)).to_string(), None)
                == (vec!["t {}".into()], None)
        };
        assert_eq!(
            read(format, &body(format, Value::Null).to_string(), None).1,
            Some(Problem::NoStop)
        );
        stops
            .split(' ')
            .filter(is_clean)
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(
        Format::ALL.map(clean),
        ["tool_calls function_call stop completed tool_use STOP end_turn"; 5]
    );
}

#[test]
fn compatible_servers_calls_are_told_apart() {
    let two = [r#"f {"a":1}"#, r#"f {"a":2}"#];
    let cases = [
        // Index 0 for all, and new ids.
        json!([{ "index": 0, "id": "x", "function": function("f", r#"{"a""#) }, { "index": 0, "function": { "arguments": ":1}" } },
               { "index": 0, "id": "y", "function": function("f", r#"{"a":2}"#) }]),
        // No index; the id and the name are repeated.
        json!([{ "id": "x", "function": function("f", r#"{"a""#) }, { "id": "y", "function": function("f", r#"{"a":2}"#) },
               { "id": "x", "function": function("f", ":1}") }]),
        // Neither index nor id.
        json!([{ "id": "", "function": function("f", r#"{"a":1}"#) }, { "id": "", "function": function("f", r#"{"a":2}"#) }]),
        // Interleaved, under one id, with objects for text.
        json!([{ "index": 0, "id": "x", "function": function("f", "") }, { "index": 1, "id": "x", "function": { "name": "f", "arguments": { "a": 2 } } },
               { "index": 0, "id": null, "function": { "name": null, "arguments": r#"{"a":1}"# } }]),
    ];
    for fragments in cases {
        assert_eq!(
            read(OpenAiChat, &chat_stream(fragments, "stop"), None),
            (two.map(String::from).into(), None)
        );
    }
    let halves = json!([{ "function": function("f", r#"{"a":"HIGH"#) }, { "function": { "arguments": r#"LOW"}"# } }]);
    let stream = chat_stream(halves, "stop")
        .replace("HIGH", r"\ud83d")
        .replace("LOW", r"\ude00");
    assert_eq!(read(OpenAiChat, &stream, None).0, [r#"f {"a":"😀"}"#]);
}

#[test]
fn a_server_that_repairs_a_call_in_its_summary_is_not_believed() {
    let item = |arguments| json!({ "type": "function_call", "call_id": "a", "name": "f", "arguments": arguments });
    let stream = |streamed| {
        sse([
            json!({ "type": "response.output_item.added", "output_index": 0, "item": item("") }),
            json!({ "type": "response.function_call_arguments.delta", "output_index": 0, "delta": streamed }),
            json!({ "type": "response.completed", "response": { "status": "completed", "output": [item(r#"{"n": 12}"#)] } }),
        ])
    };
    assert_eq!(
        read(OpenAiResponses, &stream(r#"{"n":12}"#), None),
        (vec![r#"f {"n":12}"#.into()], None)
    );
    assert_eq!(
        read(OpenAiResponses, &stream(r#"{"n":12"#), None).1,
        Some(Problem::Unfinished)
    );
}

#[test]
fn items_are_told_apart_by_id_where_a_server_gives_no_index() {
    let item = |id, arguments| json!({ "type": "function_call", "call_id": id, "name": "f", "arguments": arguments });
    let calls = [("a", r#"{"n":1}"#), ("b", r#"{"n":2}"#)];
    let begun = calls.into_iter().flat_map(|(id, text)| {
        let delta = json!({ "type": "response.function_call_arguments.delta", "item_id": id, "delta": text });
        [json!({ "type": "response.output_item.added", "item": item(id, "") }), delta]
    });
    let done = calls
        .map(|(id, text)| json!({ "type": "response.output_item.done", "item": item(id, text) }));
    let stream = sse(begun
        .chain(done)
        .chain([json!({ "type": "response.completed", "response": {} })]));
    assert_eq!(
        read(OpenAiResponses, &stream, None),
        (calls.map(|(_, text)| format!("f {text}")).into(), None)
    );
}

#[test]
fn geminis_pieces_are_joined_and_only_will_continue_shows_their_cut() {
    let piece = |path, name: &str, value: Value, more| json!({ "partialArgs": [{ "jsonPath": path, name: value, "willContinue": more }], "willContinue": true });
    let calls = [
        json!({ "name": "f", "willContinue": true }),
        piece("$.to[0]['full name']", "stringValue", json!("Ad"), true),
        piece("$.to[0]['full name']", "stringValue", json!("a"), false),
        piece("$.n", "numberValue", json!(125), false),
        json!({}),
    ];
    let stream = |calls: &[Value]| {
        sse(calls
            .iter()
            .map(|call| gemini_chunk(json!([{ "functionCall": call }]), None))
            .chain([gemini_chunk(json!([]), Some("STOP"))]))
    };
    assert_eq!(
        read(Gemini, &stream(&calls), None),
        (
            vec![r#"f {"to":[{"full name":"Ada"}],"n":125}"#.into()],
            None
        )
    );
    for end in 1..calls.len() {
        assert_eq!(
            read(Gemini, &stream(&calls[..end]), None).1,
            Some(Problem::Unfinished)
        );
    }
}

#[test]
fn what_is_not_one_turn_of_the_format_is_an_error() {
    let two_choices = json!({ "choices": [{ "message": {} }, { "message": {} }] }).to_string();
    for body in [
        "",
        "hello",
        "{",
        r#"{"error":{"message":"busy"}}"#,
        &captured(Anthropic, 100, "json"),
        &two_choices,
    ] {
        assert!(
            Turn::read(OpenAiChat, body, None, &|_| false).is_err(),
            "{body}"
        );
    }
}

#[test]
fn final_statements_of_a_call_must_agree_even_without_fragments() {
    let item = json!({ "type": "function_call", "id": "i", "call_id": "a", "name": "f", "arguments": r#"{"n":12}"# });
    let stream = |first| {
        sse([
            json!({ "type": "response.output_item.added", "output_index": 3, "item": item }),
            json!({ "type": "response.function_call_arguments.done", "item_id": "i", "arguments": first }),
            json!({ "type": "response.completed", "response": { "output": [item] } }),
        ])
    };
    assert_eq!(
        read(OpenAiResponses, &stream(r#"{"n":12}"#), None),
        (vec![r#"f {"n":12}"#.into()], None)
    );
    assert_eq!(
        read(OpenAiResponses, &stream(r#"{"n":12"#), None).1,
        Some(Problem::Unfinished)
    );
}

#[test]
fn a_call_that_is_listed_twice_is_one_call() {
    let chunk = |id| {
        gemini_chunk(
            json!([{ "functionCall": { "id": id, "name": "f", "args": {} } }]),
            Some("STOP"),
        )
    };
    assert_eq!(
        read(Gemini, &sse([chunk("a"), chunk("a"), chunk("b")]), None)
            .0
            .len(),
        2
    );
}

#[test]
fn anthropics_placeholder_is_not_the_arguments() {
    let stream = |name| {
        let block = json!({ "type": "tool_use", "id": "a", "name": name, "input": {} });
        let stop = json!({ "type": "message_delta", "delta": { "stop_reason": "tool_use" } });
        sse([
            json!({ "type": "content_block_start", "index": 0, "content_block": block }),
            stop,
            json!({ "type": "message_stop" }),
        ])
    };
    assert_eq!(
        ["write_file", "list"].map(|name| read(Anthropic, &stream(name), None).1),
        [Some(Problem::Unfinished), None]
    );
}

#[test]
fn an_empty_fragment_after_the_end_changes_nothing() {
    let whole = chat_chunk(
        json!({ "tool_calls": [{ "function": function("f", "{}") }] }),
        Some("tool_calls"),
    );
    let after = |text| {
        sse([
            whole.clone(),
            chat_chunk(
                json!({ "tool_calls": [{ "function": { "arguments": text } }] }),
                None,
            ),
        ])
    };
    assert_eq!(
        ["", " "].map(|text| read(OpenAiChat, &after(text), None).1),
        [None, Some(Problem::NoEnd)]
    );
}
