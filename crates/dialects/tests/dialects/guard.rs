//! What the guard lets through.

use interlock_dialects::Format::*;
use interlock_dialects::{Ending, Problem, Turn, Unusable};
use serde_json::{Value, json};

use crate::replies::*;

#[test]
fn a_clean_reply_passes_byte_for_byte_however_it_is_split() {
    let plain = CAPTURED.map(|format| (format, captured(format, 100, "json")));
    for (format, body) in clean_streams().into_iter().chain(plain) {
        for size in [1, 2, 3, 7, 64, 1000, body.len()] {
            let mut guard = guard_with(format, &json!({ "max_tokens": 100 }));
            body.as_bytes()
                .chunks(size)
                .for_each(|chunk| guard.push(chunk));
            let expected = Guarded {
                output: body.clone(),
                problems: Vec::new(),
                end: Ok(()),
            };
            assert_eq!(
                finish(guard, Ending::Complete),
                expected,
                "{format:?} by {size}"
            );
        }
    }
}

#[test]
fn wherever_a_stream_ends_no_part_of_a_call_passes() {
    for (format, body) in clean_streams() {
        let whole = read(format, &body, None).0;
        for end in (0..body.len()).step_by(if body.len() > 1000 { 13 } else { 1 }) {
            let Guarded {
                output, problems, ..
            } = guarded(format, &body.as_bytes()[..end]);
            let Ok(turn) = Turn::read(format, &output, None, &|_| true) else {
                continue;
            };
            if !turn.calls.is_empty() {
                assert_eq!(
                    read(format, &output, None),
                    (whole.clone(), None),
                    "{format:?} at {end}"
                );
            } else if !problems.is_empty() {
                assert!(
                    matches!(turn.cut, Some(Problem::Stop(_))) && output.contains("was withheld"),
                    "{output}"
                );
                assert!(
                    !output.contains("notes.txt") && !output.contains("c2ln"),
                    "{output}"
                );
            }
        }
    }
}

#[test]
fn a_real_models_cut_calls_are_withheld_under_a_length_stop() {
    for (format, stop) in CAPTURED
        .into_iter()
        .zip(["length", "incomplete", "max_tokens"])
    {
        for extension in ["sse", "json"] {
            let mut guard = guard_with(format, &json!({ "max_tokens": 33 }));
            guard.push(captured(format, 33, extension).as_bytes());
            let Guarded {
                output,
                problems,
                end,
            } = finish(guard, Ending::Complete);
            assert_eq!((problems.len(), end), (1, Ok(())));
            assert_eq!(
                read(format, &output, None),
                (Vec::new(), Some(Problem::Stop(stop.into()))),
                "{output}"
            );
            assert!(
                output.contains("(write_file) was withheld") && !output.contains("notes.txt"),
                "{output}"
            );
        }
    }
}

#[test]
fn text_passes_at_once_even_beside_a_call() {
    let call = json!([{ "index": 0, "id": "a", "function": { "name": "f", "arguments": "{}" } }]);
    let mut guard = guard_with(OpenAiChat, &Value::Null);
    guard.push(
        sse([chat_chunk(
            json!({ "role": "assistant", "content": "One", "tool_calls": call }),
            None,
        )])
        .as_bytes(),
    );
    guard.push(sse([chat_chunk(json!({ "content": "Two" }), None)]).as_bytes());
    let early = String::from_utf8(guard.take_output()).unwrap();
    assert!(
        early.contains("One") && early.contains("Two") && !early.contains("tool_calls"),
        "{early}"
    );
    guard.push(sse([chat_chunk(json!({}), Some("stop"))]).as_bytes());
    let late = finish(guard, Ending::Complete).output;
    assert!(
        !late.contains("One") && !late.contains("assistant"),
        "{late}"
    );
    assert_eq!(
        read(OpenAiChat, &(early + &late), None),
        (vec!["f {}".into()], None)
    );

    let mut guard = guard_with(Gemini, &Value::Null);
    guard.push(
        sse([gemini_chunk(
            json!([{ "text": "One" }, { "functionCall": { "name": "f" } }]),
            None,
        )])
        .as_bytes(),
    );
    let early = String::from_utf8(guard.take_output()).unwrap();
    assert!(
        early.contains("One") && !early.contains("functionCall"),
        "{early}"
    );
}

#[test]
fn blocks_after_a_withheld_call_move_up() {
    let start = |index, block| json!({ "type": "content_block_start", "index": index, "content_block": block });
    let stop = |index| json!({ "type": "content_block_stop", "index": index });
    let stream = sse([
        json!({ "type": "message_start", "message": { "content": [] } }),
        start(
            0,
            json!({ "type": "tool_use", "id": "a", "name": "f", "input": {} }),
        ),
        stop(0),
        start(1, json!({ "type": "text", "text": "Next" })),
    ]);
    let output = guarded(Anthropic, stream).output;
    let events = output
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line.strip_prefix("data: ")?).ok());
    let outline: Vec<_> = events
        .map(|event| format!("{} {}", event["type"].as_str().unwrap(), event["index"]))
        .collect();
    let expected = "message_start null, content_block_start 0, content_block_stop 0, content_block_start 1, \
        content_block_delta 1, content_block_stop 1, message_delta null, message_stop null";
    assert_eq!(outline.join(", "), expected);
}

#[test]
fn each_choice_is_judged_alone() {
    let choice = |index, arguments, stop| json!({ "index": index, "finish_reason": stop, "delta": { "tool_calls": [{ "id": "a", "function": { "name": "f", "arguments": arguments } }] } });
    let chunk = json!({ "choices": [choice(0, r#"{"whole":1}"#, "tool_calls"), choice(1, r#"{"half"#, "length")] });
    for body in [
        sse([chunk.clone()]),
        chunk.to_string().replace("delta", "message"),
    ] {
        let Guarded {
            output, problems, ..
        } = guarded(OpenAiChat, body);
        assert!(
            output.contains("whole") && !output.contains("half") && problems.len() == 1,
            "{output}"
        );
    }
}

#[test]
fn an_error_passes_with_the_marker_and_takes_the_calls_with_it() {
    let error = "data: {\"type\": \"error\", \"error\": {\"message\": \"Overloaded\"}}\n\n";
    for format in CAPTURED {
        let stream = captured(format, 100, "sse");
        let before = &stream[..stream[..stream.find("lazy").unwrap()]
            .rfind("\n\n")
            .unwrap()
            + 2];
        let Guarded {
            output,
            problems,
            end,
        } = guarded(format, format!("{before}{error}"));
        let last = output.trim_end().rsplit("data: ").next().unwrap();
        let last: Value = serde_json::from_str(last).unwrap();
        assert_eq!(last["error"], json!({ "message": "Overloaded" }));
        assert_eq!(last["interlock"]["reason"], "no_end");
        assert!(!output.contains("notes"), "{output}");
        assert_eq!((problems, end), (vec![Problem::NoEnd], Ok(())));
    }
}

#[test]
fn a_reply_without_calls_is_never_changed() {
    let text = sse([chat_chunk(
        json!({ "content": "Half", "tool_calls": [] }),
        None,
    )]);
    let long = text.clone() + &sse([chat_chunk(json!({}), Some("length"))]);
    for body in [
        &text,
        &long,
        "<html>Hello</html>",
        r#"{"tool_calls": [ ], "p": NaN}"#,
        r#"data: {"tool_calls":null,"#,
        ": comment\n\n",
        "",
    ] {
        assert_eq!(
            guarded(OpenAiChat, body),
            Guarded {
                output: body.into(),
                problems: Vec::new(),
                end: Ok(())
            }
        );
    }
    let mut guard = guard_with(OpenAiChat, &Value::Null);
    guard.push(text.as_bytes());
    assert_eq!(
        finish(guard, Ending::Broken),
        Guarded {
            output: text,
            problems: Vec::new(),
            end: Err(Unusable::Broken)
        }
    );
}

#[test]
fn a_call_that_only_a_lenient_parser_could_read_does_not_pass() {
    let call = r#""tool_calls":[{"function":{"name":"f","arguments":"{\"n\":12"}}]"#;
    for inside in [
        format!(r#"{call},"p":NaN"#),
        format!(r#""tool_calls":[],{call}"#),
    ] {
        let chunk =
            format!(r#"{{"choices":[{{"delta":{{{inside}}},"finish_reason":"tool_calls"}}]}}"#);
        let streamed = guarded(OpenAiChat, format!("data: {chunk}\n\n"));
        assert!(
            streamed.problems.len() == 1 && !streamed.output.contains("12"),
            "{streamed:?}"
        );
        let plain = guarded(OpenAiChat, chunk.replace("delta", "message"));
        assert_eq!(
            (plain.output.as_str(), plain.end),
            ("", Err(Unusable::Unreadable))
        );
    }
}

#[test]
fn what_is_held_is_bounded() {
    let mut guard = guard_with(OpenAiChat, &Value::Null);
    let fragment = sse([chat_chunk(
        json!({ "tool_calls": [{ "function": { "name": "f", "arguments": " ".repeat(1000) } }] }),
        None,
    )]);
    let pushes = (0..2000)
        .take_while(|_| (guard.push(fragment.as_bytes()), !guard.is_full()).1)
        .count();
    assert!((500..1100).contains(&pushes), "{pushes}");
    let Guarded {
        output,
        problems,
        end,
    } = finish(guard, Ending::TooLarge);
    assert!(
        output.len() < 1000 && output.ends_with("data: [DONE]\n\n"),
        "{output}"
    );
    assert_eq!((problems, end), (vec![Problem::TooLarge], Ok(())));
}

#[test]
fn damaged_replies_cause_no_panic_and_let_no_cut_call_through() {
    let mut chance = fastrand::Rng::with_seed(4);
    for (format, body) in clean_streams() {
        for _ in 0..150 {
            let mut events: Vec<_> = body
                .split_inclusive("\n\n")
                .map(|event| event.as_bytes().to_vec())
                .collect();
            let (victim, other) = (chance.usize(..events.len()), chance.usize(..events.len()));
            let at = chance.usize(..events[victim].len());
            match chance.u8(..4) {
                0 => events.swap(victim, other),
                1 => events[victim].truncate(at),
                2 => events[victim].clear(),
                _ => events[victim][at] = *chance.choice(b"\"{}[]:,\\9\n\xff").unwrap(),
            }
            let output = guarded(format, events.concat()).output;
            let calls = Turn::read(format, &output, None, &|_| true)
                .map(|turn| turn.calls)
                .unwrap_or_default();
            for call in calls {
                let text = call.arguments().unwrap();
                assert!(
                    text.is_empty() || serde_json::from_str::<Value>(&text).is_ok(),
                    "{output}"
                );
            }
        }
    }
}

#[test]
fn an_error_field_hides_no_call() {
    for error in [
        json!(""),
        json!({}),
        json!(false),
        json!({ "message": "Busy" }),
    ] {
        let mut chunk = chat_chunk(
            json!({ "tool_calls": [{ "function": { "name": "f", "arguments": "{\"n\":125" } }] }),
            Some("length"),
        );
        chunk["error"] = error;
        let Guarded {
            output, problems, ..
        } = guarded(OpenAiChat, sse([chunk]));
        assert!(problems.len() == 1 && !output.contains("125"), "{output}");
    }
}
