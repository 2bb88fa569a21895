//! When the store fails, or the process does.

use interlock_engine::{Filter, Status};

use crate::bench::{Bench, KEYED, Link, Step, give_up_after, http, pass, read, verdict, write};

const CALL: &str = r#"{"key":"k"}"#;

#[tokio::test(start_paused = true)]
async fn without_the_ledger_a_write_is_not_sent_and_a_read_still_works() {
    let bench = Bench::new(&[write("pay", KEYED), read("find", "title: F")].concat()).await;
    for link in [Link::Down, Link::Dead] {
        bench.store.set(link);
        assert_eq!(
            bench.verdict("pay", CALL).await,
            "refused ledger_unavailable"
        );
        assert!(bench.engine.readiness().await.is_err());
    }
    bench.store.set(Link::Down);
    assert_eq!(bench.verdict("find", "{}").await, "succeeded");
    bench.store.set(Link::Up);
    assert_eq!(
        (
            bench.verdict("pay", CALL).await.as_str(),
            bench.backend.sends("pay")
        ),
        ("succeeded", 1)
    );
}

#[tokio::test(start_paused = true)]
async fn an_intent_that_was_committed_unawares_is_taken_back() {
    let bench = Bench::new(&write("pay", KEYED)).await;
    bench.store.set(Link::LosesOneAcknowledgement);
    assert_eq!(
        bench.verdict("pay", CALL).await,
        "refused ledger_unavailable"
    );
    assert_eq!(
        (
            bench.verdict("pay", CALL).await.as_str(),
            bench.backend.sends("pay")
        ),
        ("succeeded", 1)
    );
}

#[tokio::test(start_paused = true)]
async fn an_outcome_that_cannot_be_recorded_is_unknown_until_it_can() {
    for (status, ends) in [(200, Status::Succeeded), (400, Status::Failed)] {
        let bench = Bench::new(&write("pay", KEYED)).await;
        bench
            .backend
            .script("pay", [Step::After("1s", http(status, "{}"))]);
        let outage = async {
            pass("500ms").await;
            bench.store.set(Link::Down);
        };
        let (answer, ()) = tokio::join!(bench.call("pay", CALL), outage);
        assert_eq!(verdict(&answer), "unknown outcome_unknown");
        pass("1m").await;
        bench.store.set(Link::Up);
        pass("1s").await;
        assert_eq!(bench.status_of(&answer.id).await, ends);
    }
}

#[tokio::test(start_paused = true)]
async fn a_crashed_call_is_unknown_within_ten_seconds_and_is_not_sent_again() {
    let bench = Bench::new(&write("pay", KEYED)).await;
    let survivor = bench.another_node().await;
    bench
        .backend
        .script("pay", [Step::After("25s", http(200, "{}"))]);
    give_up_after("12s", bench.call("pay", CALL)).await;
    let stored = async || {
        survivor
            .store
            .shared
            .list(Filter {
                limit: 1,
                ..Filter::default()
            })
            .await
            .unwrap()
            .calls[0]
            .status()
    };
    assert_eq!(
        stored().await,
        Status::Running,
        "a live process keeps its lease"
    );
    bench.store.set(Link::Dead);
    pass("10s").await;
    assert_eq!(stored().await, Status::Unknown);
    assert_eq!(
        (
            survivor.verdict("pay", CALL).await.as_str(),
            bench.backend.sends("pay")
        ),
        ("unknown replayed outcome_unknown", 1)
    );
}

#[tokio::test(start_paused = true)]
async fn a_call_that_could_yet_be_sent_is_refused_only_once_its_intent_is_known_to_be_gone() {
    for rules in [
        "approval: always",
        "idempotency: { idempotent: true }, on_unknown: retry, retry: { max_attempts: 2 }",
    ] {
        let bench = Bench::new(&write("pay", rules)).await;
        bench.store.set(Link::LosesOneAcknowledgement);
        assert_eq!(
            bench.verdict("pay", CALL).await,
            "refused ledger_unavailable"
        );
        pass("1m").await;
        let calls = bench
            .engine
            .list(Filter {
                limit: 9,
                ..Filter::default()
            })
            .await
            .unwrap();
        assert!(
            calls.iter().all(|call| call.settled_at.is_some()) && bench.backend.sent().is_empty()
        );

        bench.store.set(Link::Down);
        assert_eq!(
            bench.verdict("pay", CALL).await,
            "refused ledger_unavailable"
        );
        bench.store.set(Link::DiesAtCommit);
        assert_eq!(bench.verdict("pay", CALL).await, "unknown outcome_unknown");
    }
}

#[tokio::test(start_paused = true)]
async fn a_repeat_that_was_committed_unawares_is_taken_back_after_its_lease_too() {
    let bench = Bench::new(&write("pay", KEYED)).await;
    let _notes_the_lapse = bench.another_node().await;
    bench.backend.script("pay", [Step::Now(http(400, ""))]);
    assert_eq!(bench.verdict("pay", CALL).await, "failed upstream_error");

    bench.store.set(Link::GoesDownAtCommit);
    assert_eq!(
        bench.verdict("pay", CALL).await,
        "refused ledger_unavailable"
    );
    pass("8s").await;
    bench.store.set(Link::Up);
    pass("1s").await;
    assert_eq!(bench.verdict("pay", CALL).await, "succeeded");
    assert_eq!(bench.backend.sends("pay"), 2);
}
