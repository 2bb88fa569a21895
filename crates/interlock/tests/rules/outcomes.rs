//! The table of outcomes, and what follows an unknown one.

use interlock_engine::{Output, Reply, Report, Signal, Status};

use crate::bench::{Bench, KEYED, Step, http, pass, read, verdict, write};

const RULES: &str = "timeout: 1s, output: { schema: { type: object } }, errors: {
    gone: { http_status: [404, 503], means: It is gone. },
    declined: { when: 'result.ok == false', means: Declined. },
    broken_rule: { when: 'response.body.no_such_field == 1' } }";

#[tokio::test(start_paused = true)]
async fn each_row_for_a_read_a_held_write_and_a_reported_write() {
    let signal = |signal| Step::Now(Report::answered(signal, Output::from_body(b"no")));
    let too_large = |status| {
        Step::Now(Report::Answered(Reply {
            signal: Signal::HttpStatus(status),
            output: None,
            retry_after: None,
            remark: None,
            headers: Default::default(),
        }))
    };
    let (error, unknown) = ("failed upstream_error", "unknown outcome_unknown");
    let rows = [
        (Step::Now(http(404, "{}")), ["failed gone"; 3]),
        (Step::Now(http(503, "")), ["failed gone"; 3]),
        (
            Step::Now(http(200, r#"{"ok":false}"#)),
            ["failed declined"; 3],
        ),
        (Step::Now(http(200, r#"{"ok":true}"#)), ["succeeded"; 3]),
        (
            Step::Now(Report::NotSent {
                reason: "refused".into(),
            }),
            ["failed upstream_unreachable"; 3],
        ),
        (Step::Connecting, ["failed upstream_unreachable"; 3]),
        (Step::Now(http(400, "{}")), [error; 3]),
        (Step::Now(http(429, "{}")), [error; 3]),
        (signal(Signal::RpcError(-32601)), [error; 3]),
        (signal(Signal::RpcError(-32602)), [error, unknown, unknown]),
        (Step::Now(http(408, "{}")), [error, unknown, unknown]),
        (Step::Now(http(409, "{}")), [error, unknown, unknown]),
        (Step::Now(http(303, "")), [error, unknown, unknown]),
        (Step::Now(http(500, "{}")), [error, unknown, unknown]),
        (signal(Signal::RpcError(-32603)), [error, unknown, unknown]),
        (signal(Signal::ToolError), [error, unknown, error]),
        (
            Step::After("1d", http(200, "{}")),
            ["failed upstream_timeout", unknown, unknown],
        ),
        (
            Step::Now(Report::NoAnswer {
                reason: "reset".into(),
            }),
            [error, unknown, unknown],
        ),
        (Step::Panic, [error, unknown, unknown]),
        (
            Step::Now(http(200, "[]")),
            ["failed output_invalid", "succeeded", "succeeded"],
        ),
        (too_large(200), [error, "succeeded", "succeeded"]),
        (too_large(500), [error, unknown, unknown]),
    ];
    let bench = Bench::new(
        &[
            read("read", RULES),
            write("held", RULES),
            write("reported", &format!("{RULES}, on_unknown: report")),
        ]
        .concat(),
    )
    .await;
    for (row, (step, verdicts)) in rows.into_iter().enumerate() {
        for (tool, expected) in ["read", "held", "reported"].into_iter().zip(verdicts) {
            bench.backend.script(tool, [step.clone()]);
            let answer = bench.call(tool, &format!(r#"{{"row":{row}}}"#)).await;
            assert_eq!(
                (verdict(&answer).as_str(), answer.attempts),
                (expected, 1),
                "row {row}, {tool}"
            );
            assert_eq!(bench.status_of(&answer.id).await, answer.status);
            let opening = answer
                .error
                .as_ref()
                .and_then(|error| error.message.split_once(". "))
                .map(|(opening, _)| opening);
            assert_eq!(
                opening == Some("It may have run"),
                answer.status == Status::Unknown,
                "{opening:?}"
            );
            assert_eq!(
                !answer.warnings.is_empty(),
                answer.status == Status::Succeeded && verdicts[0] != "succeeded"
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn the_intent_is_in_the_store_before_a_write_is_sent() {
    let bench = Bench::new(&write("pay", KEYED)).await;
    bench.call("pay", r#"{"key":"k"}"#).await;
    assert_eq!(bench.backend.sent()[0].recorded, Some(Status::Running));
}

#[tokio::test(start_paused = true)]
async fn a_held_outcome_stays_unknown_for_every_repeat_and_is_never_pruned() {
    let rules =
        "input: { required: [key] }, idempotency: { key: key, identity: [order], window: 1s }";
    let bench = Bench::new(&(write("pay", rules) + "retention: 1m")).await;
    bench.backend.script("pay", [Step::Now(http(500, ""))]);
    bench.call("pay", r#"{"key":"a","order":1}"#).await;
    pass("1h").await;
    for repeat in [r#"{"key":"a","order":1}"#, r#"{"key":"b","order":1}"#] {
        assert_eq!(
            bench.verdict("pay", repeat).await,
            "unknown replayed outcome_unknown"
        );
    }
    assert_eq!(
        bench
            .verdict("pay", r#"{"key":"c","order":1,"more":1}"#)
            .await,
        "refused idempotency_conflict"
    );
    assert_eq!(bench.backend.sends("pay"), 1);
}

#[tokio::test(start_paused = true)]
async fn a_reported_outcome_blocks_nothing_and_stays_on_record() {
    let bench = Bench::new(&write("pay", &format!("{KEYED}, on_unknown: report"))).await;
    bench
        .backend
        .script("pay", [Step::Now(http(500, "")), Step::Now(http(400, ""))]);
    let first = bench.call("pay", r#"{"key":"a"}"#).await;
    assert_eq!(
        bench.verdict("pay", r#"{"key":"a"}"#).await,
        "failed upstream_error"
    );
    assert_eq!(bench.status_of(&first.id).await, Status::Unknown);
}

#[tokio::test(start_paused = true)]
async fn a_reply_that_comes_after_the_timeout_is_recorded() {
    let bench = Bench::new(&write("pay", &format!("{KEYED}, timeout: 1s"))).await;
    for (key, status, ends) in [
        ("a", 200, Status::Succeeded),
        ("b", 400, Status::Failed),
        ("c", 500, Status::Unknown),
    ] {
        bench
            .backend
            .script("pay", [Step::After("20s", http(status, "{}"))]);
        let answer = bench.call("pay", &format!(r#"{{"key":"{key}"}}"#)).await;
        assert_eq!(answer.status, Status::Unknown);
        pass("30s").await;
        assert_eq!(bench.status_of(&answer.id).await, ends);
    }
}
