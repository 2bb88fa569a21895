//! With neither key nor identity each call is new, unless its caller never got an answer.

use interlock_contract::Digest;
use interlock_engine::{CallRequest, RequestKey};

use crate::bench::{Bench, Link, Step, give_up_after, http, pass, request, write};

const A: &str = r#"{"text":"A"}"#;
const B: &str = r#"{"text":"B"}"#;

/// A bench on which the caller of `A` left before its answer, which has come since.
async fn after_a_cut_off() -> Bench {
    let bench = Bench::new(&write("save", "title: S")).await;
    bench
        .backend
        .script("save", [Step::After("20ms", http(200, "{}"))]);
    give_up_after("10ms", bench.call("save", A)).await;
    pass("20ms").await;
    bench
}

#[tokio::test(start_paused = true)]
async fn a_then_b_then_a_then_a_are_four_writes() {
    let bench = Bench::new(&write("save", "title: S")).await;
    for text in [A, B, A, A] {
        assert_eq!(bench.verdict("save", text).await, "succeeded");
        pass("1s").await;
    }
    assert_eq!(
        bench
            .backend
            .sent()
            .into_iter()
            .map(|sent| sent.arguments)
            .collect::<Vec<_>>(),
        [A, B, A, A]
    );
}

#[tokio::test(start_paused = true)]
async fn equal_calls_sent_together_each_run_and_a_later_one_is_a_retry() {
    let bench = Bench::new(&write("save", "title: S")).await;
    bench.backend.script(
        "save",
        [
            Step::After("9s", http(200, "{}")),
            Step::After("9s", http(200, "{}")),
        ],
    );
    let later = async {
        pass("5s").await;
        bench.verdict("save", A).await
    };
    let verdicts = tokio::join!(bench.verdict("save", A), bench.verdict("save", A), later);
    assert_eq!(
        <[String; 3]>::from(verdicts),
        ["succeeded", "succeeded", "succeeded replayed"]
    );
}

#[tokio::test(start_paused = true)]
async fn an_answer_that_is_owed_is_handed_over_once() {
    let bench = after_a_cut_off().await;
    assert_eq!(
        [
            bench.verdict("save", A).await,
            bench.verdict("save", A).await
        ],
        ["succeeded replayed", "succeeded"]
    );
}

#[tokio::test(start_paused = true)]
async fn an_answer_is_owed_for_five_minutes() {
    for (wait, expected) in [("299s", "succeeded replayed"), ("301s", "succeeded")] {
        let bench = after_a_cut_off().await;
        pass(wait).await;
        assert_eq!(bench.verdict("save", A).await, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn an_answer_is_owed_until_the_caller_makes_a_different_write() {
    let bench = after_a_cut_off().await;
    bench.call("save", B).await;
    assert_eq!(bench.verdict("save", A).await, "succeeded");

    let bench = after_a_cut_off().await;
    bench.call("save", "{").await;
    pass("1s").await;
    assert_eq!(
        bench.verdict("save", A).await,
        "succeeded replayed",
        "a refusal is no write"
    );
}

#[tokio::test(start_paused = true)]
async fn an_answer_that_crossed_a_cancellation_is_owed_again() {
    let bench = Bench::new(&write("save", "title: S")).await;
    bench.engine.never_received(&bench.call("save", A).await.id);
    assert_eq!(bench.verdict("save", A).await, "succeeded replayed");
}

#[tokio::test(start_paused = true)]
async fn a_held_unknown_is_joined_whatever_comes_between() {
    let bench = Bench::new(&write("save", "title: S")).await;
    bench.backend.script("save", [Step::Now(http(500, ""))]);
    bench.call("save", A).await;
    assert_eq!(
        bench.verdict("save", A).await,
        "unknown replayed outcome_unknown"
    );
    bench.call("save", B).await;
    pass("1h").await;
    assert_eq!(
        bench.verdict("save", A).await,
        "unknown replayed outcome_unknown"
    );
}

#[tokio::test(start_paused = true)]
async fn after_a_crash_a_reported_unknown_is_told_once() {
    let bench = Bench::new(&write("save", "on_unknown: report")).await;
    bench
        .backend
        .script("save", [Step::After("1s", http(200, "{}"))]);
    let crash = async {
        pass("10ms").await;
        bench.store.set(Link::Dead);
    };
    tokio::join!(give_up_after("20ms", bench.call("save", A)), crash);
    let survivor = bench.another_node().await;
    assert_eq!(
        [
            survivor.verdict("save", A).await,
            survivor.verdict("save", A).await
        ],
        ["unknown replayed outcome_unknown", "succeeded"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_write_from_before_the_caller_last_asked_overtakes_nothing() {
    let bench = Bench::new(&write("save", "timeout: 1s")).await;
    bench
        .backend
        .script("save", [Step::After("10s", http(200, "{}"))]);
    for text in [A, B, A] {
        bench.call("save", text).await;
        pass("4s").await;
    }
    assert_eq!(bench.verdict("save", A).await, "succeeded replayed");
}

#[tokio::test(start_paused = true)]
async fn parallel_writes_that_were_cut_off_together_do_not_overtake_each_other() {
    let bench = Bench::new(&write("save", "title: S")).await;
    bench.backend.script(
        "save",
        [
            Step::After("1s", http(200, "{}")),
            Step::After("1s", http(200, "{}")),
        ],
    );
    let second = async {
        pass("20ms").await;
        give_up_after("80ms", bench.call("save", B)).await;
    };
    tokio::join!(give_up_after("100ms", bench.call("save", A)), second);
    pass("2s").await;
    assert_eq!(
        [
            bench.verdict("save", A).await,
            bench.verdict("save", B).await
        ],
        ["succeeded replayed"; 2]
    );
}

#[tokio::test(start_paused = true)]
async fn a_request_with_a_key_of_its_own_is_no_retry_of_one_whose_caller_waits() {
    let bench = Bench::new(&write("save", "title: S")).await;
    bench
        .backend
        .script("save", [Step::After("9s", http(200, "{}"))]);
    let later = async {
        pass("5s").await;
        let request_key = Some(RequestKey {
            key: "2".into(),
            content: Digest::of(&[]),
            part: None,
        });
        bench
            .engine
            .call(CallRequest {
                request_key,
                ..request("save", A)
            })
            .await
    };
    tokio::join!(bench.call("save", A), later);
    assert_eq!(bench.backend.sends("save"), 2);
}
