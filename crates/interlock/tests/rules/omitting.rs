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
