//! The ledger's promises where gateways, subjects, catalogs and faults meet.

use interlock_contract::Digest;
use interlock_engine::{
    Action, Answer, CallRequest, Filter, Output, Report, RequestKey, RunName, Signal, Status,
};
use serde_json::{Value, json};

use crate::bench::{
    Bench, KEYED, Link, Step, give_up_after, http, pass, read, request, run_named, verdict, write,
};

const KEY: &str = r#"{"key":"k"}"#;

fn by(subject: &str, mut request: CallRequest) -> CallRequest {
    request.caller.subject = subject.into();
    request
}

fn with_header(key: &str, request: CallRequest) -> CallRequest {
    let request_key = RequestKey {
        key: key.into(),
        content: Digest::of(&[]),
        part: None,
    };
    CallRequest {
        request_key: Some(request_key),
        ..request
    }
}

fn unreachable() -> Step {
    Step::Now(Report::NotSent {
        reason: "refused".into(),
    })
}

#[tokio::test(start_paused = true)]
async fn a_write_that_waited_past_its_lease_never_leaves() {
    let reconciled = "on_unknown: { reconcile: { tool: find, arguments: {}, happened: result.found, final: true } }";
    let tools =
        write("pay", &format!("{KEYED}, timeout: 5m, {reconciled}")) + &read("find", "title: F");
    let frozen = Bench::new(&tools).await;
    let other = frozen.another_node().await;
    frozen.backend.script("pay", [Step::WaitsForSlot("1m")]);
    frozen
        .backend
        .script("find", [Step::Now(http(200, r#"{"found":false}"#))]);

    frozen.crash_during("100ms", "pay", KEY).await;
    pass("30s").await;
    assert_eq!(other.verdict("pay", KEY).await, "succeeded");
    frozen.store.set(Link::Up);
    pass("1m").await;

    assert_eq!(frozen.backend.sends("pay"), 1);
    assert_eq!(other.verdict("pay", KEY).await, "succeeded replayed");
}

#[tokio::test(start_paused = true)]
async fn a_long_wait_for_a_slot_is_covered_while_the_lease_is_renewed() {
    let bench = Bench::new(&write("pay", "timeout: 5m")).await;
    bench.backend.script("pay", [Step::WaitsForSlot("1m")]);
    assert_eq!(bench.verdict("pay", KEY).await, "succeeded");
}

#[tokio::test(start_paused = true)]
async fn a_write_that_timed_out_before_it_left_never_leaves() {
    let bench = Bench::new(&write("pay", "timeout: 1s")).await;
    bench.backend.script("pay", [Step::WaitsForSlot("2s")]);
    assert_eq!(
        bench.verdict("pay", KEY).await,
        "failed upstream_unreachable"
    );
    pass("1m").await;
    assert_eq!(bench.backend.sends("pay"), 0);
}

const RESENT: &str =
    "idempotency: { idempotent: true }, on_unknown: retry, retry: { max_attempts: 2 }";

#[tokio::test(start_paused = true)]
async fn an_intent_whose_reply_was_lost_is_unknown_or_is_never_sent() {
    for (link, told, sends) in [
        (
            Link::LosesOneAcknowledgement,
            "refused ledger_unavailable",
            0,
        ),
        (Link::DiesAtCommit, "unknown outcome_unknown", 1),
    ] {
        let bench = Bench::new(&write("pay", RESENT)).await;
        let _recovers = bench.another_node().await;
        bench.store.set(link);
        assert_eq!(bench.verdict("pay", KEY).await, told);
        pass("1m").await;
        assert_eq!(bench.backend.sends("pay"), sends);
    }
}

#[tokio::test(start_paused = true)]
async fn a_commit_that_arrives_after_its_caller_was_refused_does_not_land() {
    let bench = Bench::new(&write("pay", RESENT)).await;
    bench.store.set(Link::DelaysOneCommit);
    assert_eq!(
        bench.verdict("pay", KEY).await,
        "refused ledger_unavailable"
    );
    assert!(bench.store.land_late_commit().await.is_err());
    pass("1m").await;
    assert_eq!(bench.backend.sends("pay"), 0);
}

#[tokio::test(start_paused = true)]
async fn two_subjects_equal_keyless_calls_are_two_each_with_its_own_approval() {
    for tool in [
        write("it", "approval: always"),
        read("it", "approval: always"),
    ] {
        let bench = Bench::new(&tool).await;
        let ann = bench.engine.call(by("ann", request("it", KEY))).await;
        assert_eq!(bench.decide(&ann.id, Action::Approve).await, "succeeded");

        let bob = bench.engine.call(by("bob", request("it", KEY))).await;
        assert_eq!(verdict(&bob), "pending approval_required");
        assert_ne!(bob.id, ann.id);
        let anns_retry = bench.engine.call(by("ann", request("it", KEY))).await;
        assert_eq!(verdict(&anns_retry), "succeeded replayed");
        assert_eq!(bench.decide(&bob.id, Action::Approve).await, "succeeded");
        assert_eq!(bench.backend.sends("it"), 2);
    }
}

#[tokio::test(start_paused = true)]
async fn equal_keyless_writes_with_their_own_headers_are_both_sent_on_two_gateways() {
    let first = Bench::new(&write("save", "title: S")).await;
    let second = first.another_node().await;
    first
        .backend
        .script("save", vec![Step::After("1s", http(200, "{}")); 2]);
    let answers = tokio::join!(
        first.engine.call(with_header("1", request("save", KEY))),
        second.engine.call(with_header("2", request("save", KEY)))
    );
    assert_eq!(
        <[Answer; 2]>::from(answers).each_ref().map(verdict),
        ["succeeded"; 2]
    );
    assert_eq!(first.backend.sends("save"), 2);
}

#[tokio::test(start_paused = true)]
async fn a_repeat_by_another_subject_erases_nothing_of_the_first_request() {
    let bench = Bench::new(&write(
        "pay",
        "idempotency: { identity: [order], ignore: [note] }",
    ))
    .await;
    bench.backend.script("pay", [Step::Now(http(400, ""))]);
    let asked = |subject: &str, run: &str, note: &str| CallRequest {
        run: Some(RunName::Named(run.into())),
        ..by(
            subject,
            request("pay", &format!(r#"{{"order":1,"note":"{note}"}}"#)),
        )
    };
    let failed = bench.engine.call(asked("ann", "r1", "first")).await;
    pass("1s").await;
    let repeated = bench.engine.call(asked("bob", "r2", "second")).await;
    assert_eq!(
        (&repeated.id, repeated.status),
        (&failed.id, Status::Succeeded)
    );

    let shown = bench
        .engine
        .find(&failed.id)
        .await
        .unwrap()
        .in_full()
        .finish();
    let shown: Value = serde_json::from_str(shown.as_str()).unwrap();
    let requests = shown["requests"].as_array().unwrap().iter();
    let requests = requests.map(|it| {
        json!([
            it["kind"],
            it["subject"],
            it["run"],
            it["arguments"]["note"]
        ])
    });
    assert_eq!(
        Vec::from_iter(requests),
        [
            json!(["made", "ann", "r1", "first"]),
            json!(["repeated", "bob", "r2", "second"])
        ]
    );

    for (subject, run) in [("ann", "r1"), ("bob", "r2")] {
        let of_run = Filter {
            run: Some(run.into()),
            limit: 9,
            ..Filter::default()
        };
        assert_eq!(bench.engine.list(of_run).await.unwrap()[0].id, failed.id);
        let mut key = run_named(run);
        key.subject = subject.into();
        assert_eq!(
            bench.engine.view_run(&key).await.unwrap().calls[0].id,
            failed.id
        );
        let caller = asked(subject, run, "").caller;
        let result = bench
            .engine
            .result(&caller, &failed.id, Default::default(), None)
            .await;
        assert_eq!(result.unwrap().status, Status::Succeeded);
    }
    let stranger = asked("eve", "r1", "").caller;
    assert!(
        bench
            .engine
            .result(&stranger, &failed.id, Default::default(), None)
            .await
            .is_err()
    );
}

#[tokio::test(start_paused = true)]
async fn a_refusal_that_says_to_retry_is_not_replayed_under_its_header() {
    let bench = Bench::new(&write("save", "rate_limit: { calls: 1, per: 1m }")).await;
    bench.call("save", "{}").await;
    let mut verdicts = Vec::new();
    for wait in ["1s", "1s", "1m", "1s"] {
        pass(wait).await;
        verdicts.push(verdict(
            &bench
                .engine
                .call(with_header("1", request("save", KEY)))
                .await,
        ));
    }
    assert_eq!(
        verdicts,
        [
            "refused rate_limited",
            "refused rate_limited",
            "succeeded",
            "succeeded replayed"
        ]
    );
    assert_eq!(bench.backend.sends("save"), 2);
}

#[tokio::test(start_paused = true)]
async fn invalid_params_from_a_server_that_may_have_paid_is_unknown() {
    let bench = Bench::new(&write("pay", KEYED)).await;
    let invalid = Report::answered(
        Signal::RpcError(-32602),
        Output::from_body(b"Output validation error"),
    );
    bench.backend.script("pay", vec![Step::Now(invalid); 3]);
    assert_eq!(bench.verdict("pay", KEY).await, "unknown outcome_unknown");
    assert_eq!(
        bench.verdict("pay", KEY).await,
        "unknown replayed outcome_unknown"
    );
    assert_eq!(bench.backend.sends("pay"), 1);
}

#[tokio::test(start_paused = true)]
async fn an_approval_covers_the_repeat_of_a_call_that_never_left_until_it_expires() {
    let gated = "approval: { when: 'true', expires: 10m }";
    let with_identity = "idempotency: { key: key, identity: [order] }, input: { required: [key] }";
    for (rules, first_send, wait, again, expected) in [
        (
            KEYED,
            unreachable(),
            "1m",
            r#"{"key":"k","order":1}"#,
            "succeeded",
        ),
        (
            "title: Keyless",
            unreachable(),
            "1m",
            r#"{"key":"k","order":1}"#,
            "succeeded",
        ),
        (
            with_identity,
            unreachable(),
            "1m",
            r#"{"key":"new","order":1}"#,
            "succeeded",
        ),
        (
            KEYED,
            unreachable(),
            "11m",
            r#"{"key":"k","order":1}"#,
            "pending approval_required",
        ),
        (
            KEYED,
            unreachable(),
            "1m",
            r#"{"key":"k","order":2}"#,
            "pending approval_required",
        ),
        (
            KEYED,
            Step::Now(http(400, "")),
            "1m",
            r#"{"key":"k","order":1}"#,
            "pending approval_required",
        ),
    ] {
        let bench = Bench::new(&write("pay", &format!("{rules}, {gated}"))).await;
        bench.backend.script("pay", [first_send]);
        let pending = bench.call("pay", r#"{"key":"k","order":1}"#).await;
        assert!(
            bench
                .decide(&pending.id, Action::Approve)
                .await
                .starts_with("failed")
        );
        pass(wait).await;
        assert_eq!(
            bench.verdict("pay", again).await,
            expected,
            "{rules} {wait} {again}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn an_unused_approval_covers_no_other_subject_and_can_be_taken_back() {
    let bench = Bench::new(&write("pay", &format!("{KEYED}, approval: always"))).await;
    bench.backend.script("pay", [unreachable(), unreachable()]);
    let pending = bench.call("pay", KEY).await;
    bench.decide(&pending.id, Action::Approve).await;
    let bobs = bench.engine.call(by("bob", request("pay", KEY))).await;
    assert_eq!(verdict(&bobs), "pending approval_required");

    bench.decide(&pending.id, Action::Approve).await;
    assert_eq!(
        bench.decide(&pending.id, Action::Deny).await,
        "refused approval_denied"
    );
    let again = bench.engine.call(by("bob", request("pay", KEY))).await;
    assert_eq!(verdict(&again), "refused replayed approval_denied");
}

#[tokio::test(start_paused = true)]
async fn a_check_holds_over_calls_that_two_gateways_make_in_one_run() {
    let once = "checks: [{ that: \"!calls.exists(c, c.tool == 'pay')\", else: Pay once. }]";
    let first = Bench::new(&write("pay", &format!("{KEYED}, {once}"))).await;
    let second = first.another_node().await;
    first
        .backend
        .script("pay", [Step::After("1s", http(200, "{}"))]);
    give_up_after("10ms", first.in_run("r", "pay", KEY)).await;
    let again = second.in_run("r", "pay", r#"{"key":"other"}"#).await;
    assert_eq!(verdict(&again), "refused check_failed");
}

#[tokio::test(start_paused = true)]
async fn a_failed_sends_reply_outlives_its_repeat() {
    let bench = Bench::new(&write("pay", KEYED)).await;
    let stolen = Step::Now(http(400, r#"{"why":"CARD_STOLEN"}"#));
    bench.backend.script("pay", [stolen]);
    assert_eq!(bench.verdict("pay", KEY).await, "failed upstream_error");
    let paid = bench.call("pay", KEY).await;
    assert_eq!(verdict(&paid), "succeeded");

    let shown = bench
        .engine
        .find(&paid.id)
        .await
        .unwrap()
        .in_full()
        .finish();
    let shown: Value = serde_json::from_str(shown.as_str()).unwrap();
    let body = &shown["story"][1]["error"]["details"]["body"];
    assert_eq!(*body, json!({ "why": "CARD_STOLEN" }));
}
