//! `retry`.

use std::time::Duration;

use interlock_engine::{Output, Reply, Report, Signal};

use crate::bench::{Bench, KEYED, Step, http, pass, read, verdict, write};

const CALL: &str = r#"{"key":"k"}"#;
const RETRY: &str = "errors: { busy: { http_status: 429 }, gone: { http_status: 404 } }, retry: { errors: [busy, upstream_unreachable], max_attempts: 4, backoff: 1s }";

fn busy(retry_after: Option<u64>) -> Step {
    Step::Now(Report::Answered(Reply {
        headers: Default::default(),
        signal: Signal::HttpStatus(429),
        output: Some(Output::from_body(b"")),
        retry_after: retry_after.map(Duration::from_secs),
        remark: None,
    }))
}

#[tokio::test(start_paused = true)]
async fn listed_errors_are_retried_under_one_id_with_jittered_doubling_up_to_the_cap() {
    for tool in [write("t", &format!("{KEYED}, {RETRY}")), read("t", RETRY)] {
        let bench = Bench::new(&tool).await;
        bench.backend.script(
            "t",
            [
                busy(None),
                Step::Now(Report::NotSent {
                    reason: "down".into(),
                }),
                busy(None),
                busy(None),
            ],
        );
        let answer = bench.call("t", CALL).await;
        assert_eq!(
            (verdict(&answer).as_str(), answer.attempts),
            ("failed busy", 4)
        );
        assert!(
            bench
                .backend
                .sent()
                .iter()
                .all(|sent| sent.call_id == answer.id)
        );
        let gaps = bench.backend.gaps();
        assert!(
            gaps.iter()
                .zip([1000, 2000, 4000])
                .all(|(gap, least)| (least..least * 3 / 2).contains(gap))
                && gaps != [1000, 2000, 4000],
            "{gaps:?}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn no_other_error_is_retried() {
    let bench = Bench::new(&write(
        "t",
        &format!("{RETRY}, idempotency: {{ idempotent: true }}"),
    ))
    .await;
    for (status, expected) in [
        (404, "failed gone"),
        (400, "failed upstream_error"),
        (500, "unknown outcome_unknown"),
    ] {
        bench.backend.script("t", [Step::Now(http(status, ""))]);
        let answer = bench.call("t", "{}").await;
        assert_eq!((verdict(&answer).as_str(), answer.attempts), (expected, 1));
    }
}

#[tokio::test(start_paused = true)]
async fn retry_after_is_honoured_and_nothing_is_resent_after_five_minutes() {
    let bench = Bench::new(&write("t", &format!("{KEYED}, {RETRY}"))).await;
    bench
        .backend
        .script("t", [busy(Some(200)), busy(Some(101))]);
    let answer = bench.call("t", CALL).await;
    assert!(
        bench.backend.sent()[1].at.elapsed().is_zero(),
        "nobody waits for a send that cannot be made"
    );
    assert_eq!(
        (
            verdict(&answer).as_str(),
            answer.error.unwrap().retry_after_ms,
            bench.backend.gaps()
        ),
        ("failed busy", Some(101_000), vec![200_000])
    );
}

#[tokio::test(start_paused = true)]
async fn a_crash_between_attempts_leaves_the_last_error_and_no_doubt() {
    let bench = Bench::new(&write("t", &format!("{KEYED}, {RETRY}"))).await;
    bench.backend.script("t", [busy(Some(60))]);
    bench.crash_during("1s", "t", CALL).await;
    assert_eq!(
        bench.another_node().await.verdict("t", CALL).await,
        "failed replayed busy"
    );
}

#[tokio::test(start_paused = true)]
async fn a_drain_lets_an_attempt_end_cuts_a_long_pause_short_and_takes_no_new_call() {
    let bench = Bench::new(&write("t", RETRY)).await;
    bench
        .backend
        .script("t", [Step::After("10s", http(200, "{}")), busy(Some(200))]);
    let draining = async {
        pass("1s").await;
        (
            bench.engine.drain(Duration::from_secs(25)).await,
            bench.verdict("t", "{}").await,
        )
    };
    let (sending, pausing, (drained, late)) = tokio::join!(
        bench.verdict("t", r#"{"a":1}"#),
        bench.verdict("t", r#"{"a":2}"#),
        draining
    );
    assert_eq!(
        (drained, [sending, pausing, late]),
        (
            true,
            ["succeeded", "failed busy", "refused overloaded"].map(String::from)
        )
    );
}

#[tokio::test(start_paused = true)]
async fn a_drain_ends_at_its_bound() {
    let bench = Bench::new(&write("t", "timeout: 1h")).await;
    bench
        .backend
        .script("t", [Step::After("30m", http(200, "{}"))]);
    crate::bench::give_up_after("1s", bench.call("t", "{}")).await;
    let start = tokio::time::Instant::now();
    assert_eq!(
        (
            bench.engine.drain(interlock_runtime::DRAIN).await,
            start.elapsed()
        ),
        (false, Duration::from_secs(25))
    );
}

#[tokio::test(start_paused = true)]
async fn a_pause_that_overruns_the_five_minutes_ends_in_no_send() {
    let bench = Bench::new(&write("t", RETRY)).await;
    bench.backend.script("t", [busy(Some(299))]);
    let overrun = async {
        pass("100s").await;
        bench
            .clock
            .epoch
            .fetch_add(2000, std::sync::atomic::Ordering::Relaxed);
    };
    assert_eq!(
        (
            tokio::join!(bench.verdict("t", CALL), overrun).0.as_str(),
            bench.backend.sends("t")
        ),
        ("failed busy", 1)
    );
}
