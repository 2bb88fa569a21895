//! A gated call runs only after an operator approves those very arguments, and once.

use std::time::Duration;

use interlock_engine::{Action, CallRequest, Caller, RunName, Status};

use crate::bench::{Bench, Link, Step, http, pass, read, request, verdict, write};

const GATED: &str = "input: { required: [key] }, idempotency: { key: key, identity: [order] }, approval: { when: args.cents > 100, expires: 1h }";
const LARGE: &str = r#"{"key":"a","order":1,"cents":500}"#;
const PENDING: &str = "pending approval_required";

#[tokio::test(start_paused = true)]
async fn the_condition_decides_and_one_that_cannot_be_evaluated_gates() {
    let bench = Bench::new(&write("pay", GATED)).await;
    let cases = [
        ("100", "succeeded"),
        ("1.0e2", "succeeded"),
        ("101", PENDING),
        ("100.5", PENDING),
        ("100.0000000000000000001", PENDING),
        ("1e400", PENDING),
        ("\"5\"", PENDING),
    ];
    for (order, (cents, expected)) in cases.into_iter().enumerate() {
        assert_eq!(
            bench
                .verdict(
                    "pay",
                    &format!(r#"{{"key":"{order}","order":{order},"cents":{cents}}}"#)
                )
                .await,
            expected,
            "{cents}"
        );
    }
    assert_eq!(bench.backend.sends("pay"), 2);
}

#[tokio::test(start_paused = true)]
async fn of_two_pending_calls_only_the_approved_one_runs_and_once() {
    let bench = Bench::new(&write("pay", GATED)).await;
    let _racing_nodes = [bench.another_node().await, bench.another_node().await];
    let (first, other) = (
        bench.call("pay", LARGE).await,
        bench
            .call("pay", r#"{"key":"b","order":2,"cents":600}"#)
            .await,
    );
    assert_eq!(
        bench
            .verdict("pay", r#"{"key":"c","order":1,"cents":500}"#)
            .await,
        "pending replayed approval_required"
    );
    assert_eq!(
        bench
            .verdict("pay", r#"{"key":"a","order":1,"cents":900}"#)
            .await,
        "refused idempotency_conflict"
    );
    assert_eq!(bench.decide(&first.id, Action::Approve).await, "succeeded");
    assert_eq!(
        bench.decide(&first.id, Action::Approve).await,
        "The call is succeeded, and not waiting for a decision."
    );
    pass("1m").await;
    assert_eq!(
        (
            bench.verdict("pay", LARGE).await.as_str(),
            bench.status_of(&other.id).await
        ),
        ("succeeded replayed", Status::Pending)
    );
    assert_eq!(
        bench
            .backend
            .sent()
            .into_iter()
            .map(|sent| sent.arguments)
            .collect::<Vec<_>>(),
        [r#"{"order":1,"cents":500}"#]
    );
}

#[tokio::test(start_paused = true)]
async fn a_repeat_of_a_keyless_write_or_a_read_joins_it_until_the_answer_is_fetched() {
    for tool in [
        write("t", "approval: always"),
        read("t", "approval: always"),
    ] {
        let bench = Bench::new(&tool).await;
        let first = bench.call("t", "{}").await;
        assert_eq!(bench.call("t", "{}").await.id, first.id);
        bench.decide(&first.id, Action::Approve).await;
        assert_eq!(
            [
                bench.verdict("t", "{}").await,
                bench.verdict("t", "{}").await
            ],
            ["succeeded replayed", PENDING]
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_denial_is_replayed_and_gates_its_identity_until_it_expires() {
    let bench = Bench::new(&write("pay", GATED)).await;
    let id = bench.call("pay", LARGE).await.id;
    assert_eq!(
        bench.decide(&id, Action::Deny).await,
        "refused approval_denied"
    );
    let smaller = bench
        .call("pay", r#"{"key":"b","order":1,"cents":50}"#)
        .await;
    assert_eq!(verdict(&smaller), PENDING);
    bench.decide(&smaller.id, Action::Deny).await;
    let again = bench.call("pay", &LARGE.replace("\"a\"", "\"c\"")).await;
    assert_eq!(
        (
            verdict(&again).as_str(),
            again.error.unwrap().message.as_str()
        ),
        (
            "refused replayed approval_denied",
            "Not executed. A person denied it: looked into it."
        )
    );
    pass("1h").await;
    assert_eq!(
        bench
            .verdict("pay", r#"{"key":"b","order":1,"cents":50}"#)
            .await,
        "succeeded"
    );
}

#[tokio::test(start_paused = true)]
async fn a_call_that_is_unsent_at_its_expiry_is_refused_even_if_it_was_approved() {
    for approve in [false, true] {
        let bench = Bench::new(&write("pay", GATED)).await;
        let id = bench.call("pay", LARGE).await.id;
        bench.engine.drain(Duration::ZERO).await;
        if approve {
            assert_eq!(
                bench.decide(&id, Action::Approve).await,
                "pending still_running"
            );
        }
        pass("1h").await;
        let later = bench.another_node().await;
        assert_eq!(
            later.decide(&id, Action::Approve).await,
            "The call is refused (approval_expired), and not waiting for a decision."
        );
        assert_eq!(
            (
                later.verdict("pay", LARGE).await.as_str(),
                bench.backend.sends("pay")
            ),
            (PENDING, 0)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn an_approval_covers_only_what_was_asked_and_the_call_is_judged_again() {
    let catalog = |change: &str| {
        let first = write(
            "first",
            &format!(
                "{GATED}, bind: {{ desk: \"'eu'\" }}, run: {{ plugin: web, http: POST /pay }}"
            ),
        )
        .replacen("first:", "first: &first", 1);
        format!(
            "{first}  pay: {{ <<: *first, {change} }}\nplugins: {{ web: {{ http: {{ base_url: 'http://x' }} }} }}"
        )
    };
    let cases = [
        ("title: Reworded", "succeeded"),
        (
            "run: { plugin: web, http: POST /elsewhere }",
            "refused approval_expired",
        ),
        ("bind: { desk: \"'us'\" }", "refused approval_expired"),
        (
            "input: { required: [key, iban] }",
            "refused arguments_invalid",
        ),
        (
            "checks: [{ that: args.cents < 200, else: Too much. }]",
            "refused check_failed",
        ),
    ];
    for (change, expected) in cases {
        let bench = Bench::new(&catalog("title: Pay")).await;
        let id = bench.call("pay", LARGE).await.id;
        bench.store.set(Link::Dead);
        assert_eq!(
            bench
                .with_catalog(&catalog(change))
                .await
                .decide(&id, Action::Approve)
                .await,
            expected,
            "{change}"
        );
        assert_eq!(
            bench.backend.sends("pay"),
            usize::from(expected == "succeeded")
        );
    }
}

#[tokio::test(start_paused = true)]
async fn an_approved_call_runs_though_its_run_has_closed_and_a_failed_one_needs_a_new_approval() {
    let checked = format!(
        "{GATED}, checks: [{{ that: \"!calls.exists(c, c.tool == 'pay' && c.status == 'pending')\", else: One at a time. }}]"
    );
    let bench = Bench::new(
        &(write("pay", &checked) + "agents: { default: { tools: [pay], outcomes: { DONE: {} } } }"),
    )
    .await;
    let id = bench.in_run("r", "pay", LARGE).await.id;
    bench
        .engine
        .finish(
            &request("", "").caller,
            &RunName::Named("r".into()),
            "DONE: asked",
            interlock_engine::AfterFinish::Close,
        )
        .await
        .unwrap();
    bench.backend.script("pay", [Step::Now(http(400, ""))]);
    assert_eq!(
        bench.decide(&id, Action::Approve).await,
        "failed upstream_error"
    );
    assert_eq!(
        (
            verdict(&bench.in_run("s", "pay", LARGE).await).as_str(),
            bench.backend.sends("pay")
        ),
        (PENDING, 1)
    );
}

#[tokio::test(start_paused = true)]
async fn get_result_waits_for_the_callers_own_calls_and_costs_no_budget() {
    let bench = Bench::new(
        &(write("pay", GATED)
            + "agents: { default: { tools: [pay], max_calls: 1, max_tools: 1 } }"),
    )
    .await;
    let id = bench.in_run("r", "pay", LARGE).await.id;
    let asking = format!(r#"{{"call_id":"{id}"}}"#);
    assert_eq!(
        verdict(&bench.in_run("r", "get_result", &asking).await),
        PENDING
    );
    let approving = async {
        pass("1s").await;
        bench.decide(&id, Action::Approve).await
    };
    assert_eq!(
        verdict(&tokio::join!(bench.in_run("r", "get_result", &asking), approving).0),
        "succeeded"
    );
    for stranger in [
        Caller::anonymous("other", "default"),
        Caller {
            subject: "someone".into(),
            ..request("", "").caller
        },
    ] {
        assert_eq!(
            verdict(
                &bench
                    .engine
                    .call(CallRequest::new(stranger, "get_result", &asking))
                    .await
            ),
            "refused arguments_invalid"
        );
    }
    assert_eq!(
        Bench::new(&write(
            "pay",
            "on_unknown: report, output: { max_bytes: none }"
        ))
        .await
        .verdict("get_result", &asking)
        .await,
        "refused unknown_tool"
    );
}
