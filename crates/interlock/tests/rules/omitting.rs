//! `output.omit`, on each way by which a result can reach the model.

use std::time::Duration;

use interlock_engine::{Caller, Output, Report, Signal};
use interlock_json::Raw;

use crate::bench::{Bench, Step, http, read, verdict, write};

const WHOLE: &str = r#"{"people":[{"name":"first of two","passport":"X123"},{"name":"second of two","passport":"X123"}]}"#;
const TRIMMED: &str = r#"{"people":[{"name":"first of two"},{"name":"second of two"}]}"#;
const OMIT: &str = "omit: [people.*.passport]";

#[tokio::test(start_paused = true)]
async fn pages_and_replays_are_of_the_trimmed_result() {
    let bench = Bench::new(&write(
        "get",
        &format!("idempotency: {{ identity: all }}, output: {{ {OMIT}, max_bytes: 25 }}"),
    ))
    .await;
    bench.backend.script("get", [Step::Now(http(200, WHOLE))]);
    bench.call("get", "{}").await;
    let mut answer = bench.call("get", "{}").await;
    let mut joined = String::new();
    loop {
        joined += &answer.output.as_ref().unwrap().text();
        let Some(offset) = answer.page.unwrap().next_offset else {
            break;
        };
        let caller = Caller::anonymous("acme", "default");
        answer = bench
            .engine
            .result(&caller, &answer.id, Duration::ZERO, Some(offset))
            .await
            .unwrap();
    }
    assert_eq!(joined, TRIMMED);
    assert_eq!(
        bench
            .engine
            .find(&answer.id)
            .await
            .unwrap()
            .output
            .unwrap()
            .text(),
        WHOLE
    );
}

#[tokio::test(start_paused = true)]
async fn no_form_of_a_reply_carries_what_is_omitted() {
    let fields = format!("output: {{ {OMIT} }}, errors: {{ taken: {{ http_status: 409 }} }}");
    let bench = Bench::new(&read("get", &fields)).await;
    let mcp = |signal, text: &str| {
        let result = format!(
            r#"{{"content":[{{"type":"text","text":{text:?}}}],"structuredContent":{WHOLE},"_meta":{WHOLE}}}"#
        );
        Report::answered(
            signal,
            Output::Mcp(interlock_json::WriteJson::to_raw(
                &Raw::new(&result).unwrap(),
            )),
        )
    };
    for (report, shows_rest, warns) in [
        (http(200, "passport X123"), false, true),
        (http(200, r#"{"people":[{"passport":"X123"}"#), false, true),
        (http(409, WHOLE), true, false),
        (http(500, WHOLE), true, false),
        (http(500, "passport X123"), false, false),
        (mcp(Signal::Success, WHOLE), true, false),
        (mcp(Signal::Success, "passport X123"), true, true),
        (mcp(Signal::ToolError, WHOLE), true, false),
    ] {
        bench.backend.script("get", [Step::Now(report)]);
        let answer = bench.call("get", "{}").await;
        let all = format!("{} {:?}", answer.to_json(), answer.output);
        assert!(!all.contains("X123"), "{all}");
        assert_eq!(
            (all.contains("first of two"), all.contains("withheld")),
            (shows_rest, warns),
            "{all}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn rules_see_the_whole_and_an_else_does_not() {
    let fields = r#"sensitive: [card], facts: { trip: { tool: get }, copy: { value: "facts.trip.people[0].passport" }, pin: { value: args.card } },
        checks: [{ that: "facts.copy != 'X123'", else: "{facts.trip} {facts.copy} {facts.pin}" }]"#;
    let bench =
        Bench::new(&(read("get", &format!("output: {{ {OMIT} }}")) + &write("pay", fields))).await;
    bench.backend.script("get", [Step::Now(http(200, WHOLE))]);
    let answer = bench.call("pay", r#"{"card":"4242"}"#).await;
    assert_eq!(verdict(&answer), "refused check_failed");
    assert_eq!(
        answer.error.unwrap().message,
        format!("Not executed. {TRIMMED} (none) (none).")
    );
}

#[tokio::test(start_paused = true)]
async fn an_else_shows_no_value_that_is_made_from_what_is_hidden() {
    let fields = r#"sensitive: [card],
        facts: { trip: { tool: get }, text: { tool: get_text }, state: { value: "has(facts.trip.people[0].passport) ? 'on file' : 'missing'" } },
        bind: { number: "facts.trip.people[0].passport", start: "args.card.substring(0, 2)", name: "facts.trip.people[0].name" },
        checks: [{ that: "false", else: "{args.number} {args.start} {facts.state} {facts.text} {args.name}" }]"#;
    let reads = ["get", "get_text"].map(|name| read(name, &format!("output: {{ {OMIT} }}")));
    let bench = Bench::new(&(reads.concat() + &write("pay", fields))).await;
    bench.backend.script("get", [Step::Now(http(200, WHOLE))]);
    let text = Step::Now(http(200, "passport X123"));
    bench.backend.script("get_text", [text]);
    let answer = bench.call("pay", r#"{"card":"4242"}"#).await;
    assert_eq!(
        answer.error.unwrap().message,
        "Not executed. (none) (none) (none) (none) first of two."
    );
}

#[tokio::test(start_paused = true)]
async fn a_wrapped_mcp_result_is_trimmed_in_both_its_forms() {
    let person = r#"{"name":"first of two","passport":"X123"}"#;
    for (path, inner) in [
        ("passport", format!("{person:?}")),
        ("passport", format!("[{person}]")),
        ("result.*.passport", format!("[{person}]")),
    ] {
        let bench = Bench::new(&read("get", &format!("output: {{ omit: [{path}] }}"))).await;
        let whole = format!(
            r#"{{"content":[{{"type":"text","text":{person:?}}}],"structuredContent":{{"result":{inner}}}}}"#
        );
        let output = Output::Mcp(interlock_json::WriteJson::to_raw(
            &Raw::new(&whole).unwrap(),
        ));
        let reply = Step::Now(Report::answered(Signal::Success, output));
        bench.backend.script("get", [reply]);
        let output = bench.call("get", "{}").await.output.unwrap();
        for form in [&*output.text(), output.result().as_str()] {
            assert!(
                form.contains("first of two") && !form.contains("X123"),
                "{form}"
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_reshaped_result_lacks_what_its_read_omits() {
    let fields =
        r#"on_unknown: { reconcile: { tool: get, happened: "true", result: "result.people[0]" } }"#;
    let reader = read("get", &format!("output: {{ {OMIT} }}"));
    let bench = Bench::new(&(reader + &write("pay", fields))).await;
    bench.backend.script("pay", [Step::Now(http(500, ""))]);
    bench.backend.script("get", [Step::Now(http(200, WHOLE))]);
    let output = bench.call("pay", "{}").await.output.unwrap();
    assert_eq!(output.text(), r#"{"name":"first of two"}"#);
}
