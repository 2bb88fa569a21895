//! `on_unknown: retry` and `reconcile`, recovery, an operator's resolution, and late outcomes.

use interlock_engine::{Action, Status};
use interlock_json::WriteJson;

use crate::bench::{Bench, Step, http, pass, read, resolved, verdict, write};

const CALL: &str = r#"{"key":"k","order":1}"#;
const UNKNOWN: &str = "unknown outcome_unknown";

fn lost() -> Step {
    Step::Now(http(500, ""))
}

fn found(found: bool) -> Step {
    Step::Now(http(
        200,
        &format!(r#"{{"found":{found},"payment":{{"id":7}}}}"#),
    ))
}

fn tools(idempotent: bool, on_unknown: &str) -> String {
    let rules = format!(
        "input: {{ required: [key] }}, idempotency: {{ key: key, identity: [order], idempotent: {idempotent} }}, timeout: 2s, retry: {{ max_attempts: 3 }}"
    );
    write("pay", &format!("{rules}, on_unknown: {on_unknown}"))
        + &read(
            "find",
            "errors: { none: { http_status: 404 }, busy: { http_status: 429 } }",
        )
}

fn reconcile(more: &str) -> String {
    format!(
        "{{ reconcile: {{ tool: find, arguments: {{ id: call.id, order: args.order }}, happened: '!response.is_error && result.found', after: 5s, {more} }} }}"
    )
}

#[tokio::test(start_paused = true)]
async fn retry_sends_again_under_one_id_and_then_holds() {
    for (script, expected, attempts) in [
        (vec![lost()], "succeeded", 2),
        (vec![lost(); 3], UNKNOWN, 3),
        (vec![lost(), Step::Now(http(400, ""))], UNKNOWN, 2),
    ] {
        let bench = Bench::new(&tools(true, "retry")).await;
        bench.backend.script("pay", script);
        let answer = bench.call("pay", CALL).await;
        pass("10m").await;
        assert_eq!(
            (verdict(&answer).as_str(), bench.status_of(&answer.id).await),
            (expected, answer.status)
        );
        assert_eq!(
            bench
                .backend
                .sent()
                .into_iter()
                .map(|sent| sent.call_id)
                .collect::<Vec<_>>(),
            vec![answer.id; attempts]
        );
    }
}

#[tokio::test(start_paused = true)]
async fn reconcile_asks_after_its_wait_and_takes_the_reads_result() {
    for (more, result) in [
        ("", r#"{"found":true,"payment":{"id":7}}"#),
        ("result: result.payment", r#"{"id":7}"#),
    ] {
        let bench = Bench::new(&tools(false, &reconcile(more))).await;
        bench.backend.script("pay", [lost()]);
        bench.backend.script("find", [found(true)]);
        let (answer, twin) = tokio::join!(bench.call("pay", CALL), bench.verdict("pay", CALL));
        assert_eq!(
            (
                verdict(&answer).as_str(),
                twin.as_str(),
                answer.warnings.len()
            ),
            ("succeeded", "succeeded replayed", 1)
        );
        assert_eq!(
            (
                answer.output.unwrap().result().as_str(),
                bench.backend.gaps()
            ),
            (result, vec![5000])
        );
        assert_eq!(
            bench.backend.sent()[1].arguments,
            format!(r#"{{"id":"{}","order":1}}"#, answer.id)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn what_follows_a_read_that_shows_nothing_or_says_nothing() {
    let (final_, not_found, broken) = (
        "final: true",
        Step::Now(http(404, "")),
        Step::Now(http(500, "")),
    );
    let cases = [
        (false, "", found(false), UNKNOWN, 1),
        (false, final_, found(false), "failed not_applied", 1),
        (false, final_, not_found, "failed not_applied", 1),
        (true, "", found(false), "succeeded", 2),
        (true, final_, broken, UNKNOWN, 1),
        (false, final_, Step::Now(http(429, "")), UNKNOWN, 1),
        (
            true,
            final_,
            Step::Now(http(200, r#"{"other":"shape"}"#)),
            UNKNOWN,
            1,
        ),
    ];
    for (idempotent, more, reading, expected, sends) in cases {
        let bench = Bench::new(&tools(idempotent, &reconcile(more))).await;
        bench.backend.script("pay", [lost()]);
        bench.backend.script("find", vec![reading; 9]);
        let answer = bench.call("pay", CALL).await;
        assert_eq!(
            (verdict(&answer).as_str(), bench.backend.sends("find")),
            (expected, 1),
            "the caller waits for one read"
        );
        pass("1h").await;
        assert_eq!(
            (
                bench.status_of(&answer.id).await,
                bench.backend.sends("pay")
            ),
            (answer.status, sends)
        );
        assert_eq!(
            bench.backend.sends("find"),
            if expected == UNKNOWN { 5 } else { 1 }
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_late_commit_is_found_by_a_later_read() {
    let bench = Bench::new(&tools(false, &reconcile(""))).await;
    bench.backend.script("pay", [lost()]);
    bench.backend.script("find", [found(false), found(true)]);
    let answer = bench.call("pay", CALL).await;
    pass("1m").await;
    assert_eq!(
        (answer.status, bench.status_of(&answer.id).await),
        (Status::Unknown, Status::Succeeded)
    );
}

#[tokio::test(start_paused = true)]
async fn another_process_recovers_a_crashed_call_by_its_contract() {
    for (rule, down_for, sends, expected) in [
        ("retry".into(), "0s", 2, Status::Succeeded),
        (reconcile(""), "1h", 1, Status::Succeeded),
        ("retry".into(), "5m", 1, Status::Unknown),
    ] {
        let bench = Bench::new(&tools(true, &rule)).await;
        bench
            .backend
            .script("pay", [Step::After("1s", http(200, "{}"))]);
        bench.backend.script("find", [found(true)]);
        bench.crash_during("10ms", "pay", CALL).await;
        pass(down_for).await;
        let survivors = [bench.another_node().await, bench.another_node().await];
        pass("10s").await;
        assert_eq!(
            (
                survivors[0]
                    .status_of(&bench.backend.sent()[0].call_id)
                    .await,
                bench.backend.sends("pay")
            ),
            (expected, sends),
            "{rule}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn an_operator_resolves_a_held_call_once() {
    let bench = Bench::new(&tools(false, "hold")).await;
    bench.backend.script("pay", [lost(), lost()]);
    let id = bench.call("pay", CALL).await.id;
    assert_eq!(
        bench.decide(&id, resolved(false)).await,
        "failed not_applied"
    );
    assert_eq!(
        bench.verdict("pay", CALL).await,
        UNKNOWN,
        "the repeat is sent"
    );
    assert_eq!(
        bench
            .decide(
                &id,
                Action::Resolve {
                    happened: true,
                    result: Some("paid".to_raw())
                }
            )
            .await,
        "succeeded"
    );
    assert_eq!(
        bench.decide(&id, resolved(false)).await,
        "The call is succeeded, and not unknown."
    );
    assert_eq!(
        (
            bench
                .call("pay", CALL)
                .await
                .output
                .unwrap()
                .text()
                .as_ref(),
            bench.backend.sends("pay")
        ),
        ("paid", 2)
    );
}

#[tokio::test(start_paused = true)]
async fn a_resolution_stops_the_reconciling_and_any_resend() {
    let bench = Bench::new(&tools(true, &reconcile(""))).await;
    bench.backend.script("pay", [lost()]);
    bench.backend.script("find", [found(false)]);
    let resolving = async {
        pass("1s").await;
        bench
            .decide(&bench.backend.sent()[0].call_id, resolved(true))
            .await
    };
    assert_eq!(
        (
            <[String; 2]>::from(tokio::join!(bench.verdict("pay", CALL), resolving)),
            bench.backend.sends("pay")
        ),
        (["succeeded"; 2].map(String::from), 1)
    );
}

#[tokio::test(start_paused = true)]
async fn a_late_answer_that_contradicts_a_decision_makes_the_call_unknown_again() {
    for (happened, late, ends) in [
        (false, 200, Status::Unknown),
        (true, 400, Status::Unknown),
        (true, 200, Status::Succeeded),
        (false, 400, Status::Failed),
    ] {
        let bench = Bench::new(&tools(false, "hold")).await;
        bench
            .backend
            .script("pay", [Step::After("1m", http(late, "{}"))]);
        let id = bench.call("pay", CALL).await.id;
        bench.decide(&id, resolved(happened)).await;
        pass("2m").await;
        assert_eq!(bench.status_of(&id).await, ends, "{happened} {late}");
        assert_eq!(
            bench
                .call("pay", r#"{"key":"new","order":1}"#)
                .await
                .replayed,
            ends != Status::Failed
        );
        if !happened && late == 200 {
            assert!(
                bench
                    .decide(&id, resolved(false))
                    .await
                    .contains("has answered that this call ran")
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_keyless_call_that_turns_unknown_again_is_joined_again() {
    let bench = Bench::new(&write("save", "timeout: 1s")).await;
    bench
        .backend
        .script("save", [Step::After("1m", http(200, "{}"))]);
    let id = bench.call("save", "{}").await.id;
    bench.decide(&id, resolved(false)).await;
    assert_eq!(
        bench
            .verdict("get_result", &format!(r#"{{"call_id":"{id}"}}"#))
            .await,
        "failed not_applied"
    );
    pass("2m").await;
    assert_eq!(
        bench.verdict("save", "{}").await,
        "unknown replayed outcome_unknown"
    );
}

#[tokio::test(start_paused = true)]
async fn a_result_that_cannot_be_reshaped_still_succeeds_and_says_so() {
    let bench = Bench::new(&tools(false, &reconcile("result: result.missing"))).await;
    bench.backend.script("pay", [lost()]);
    bench.backend.script("find", [found(true)]);
    let answer = bench.call("pay", CALL).await;
    assert!(
        answer.status == Status::Succeeded && answer.warnings[1].contains("could not be evaluated"),
        "{answer:?}"
    );
}

#[tokio::test(start_paused = true)]
async fn of_gateways_that_find_an_orphan_together_one_takes_it() {
    let bench = Bench::new(&tools(false, &reconcile("").replace("5s", "0s"))).await;
    bench
        .backend
        .script("pay", [Step::After("1s", http(200, "{}"))]);
    bench.backend.script(
        "find",
        [Step::After("100ms", http(200, r#"{"found":true}"#))],
    );
    bench.crash_during("10ms", "pay", CALL).await;
    let survivors = [bench.another_node().await, bench.another_node().await];
    pass("10s").await;
    let call = survivors[0]
        .engine
        .find(&bench.backend.sent()[0].call_id)
        .await
        .unwrap();
    assert_eq!(
        call.story
            .iter()
            .map(|event| event.kind.name())
            .collect::<Vec<_>>(),
        ["sent", "lost", "recovering", "reconciled"]
    );
}
