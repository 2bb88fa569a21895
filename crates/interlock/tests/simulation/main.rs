//! Seeded schedules of calls, faults and operators, on several real engines over one store and a
//! virtual clock. The backend's true effects are the judge.
//!
//! `scripts/simulate COUNT [FIRST_SEED] [STORE]` runs any number.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::print_stdout
)]

mod backend;
mod cluster;
mod dice;
#[path = "../support/intercept.rs"]
mod intercept;
mod node;
#[cfg(all(unix, feature = "postgres"))]
#[path = "../../../../tests/support/postgres.rs"]
mod postgres;
mod promises;
mod sabotage;
mod schedule;
mod stores;
#[path = "../support/time.rs"]
mod time;
mod truth;
mod world;

use std::collections::BTreeMap;

use crate::sabotage::Sabotage;
use crate::schedule::run;
use crate::stores::StoreKind;

/// Each must come about, or the schedules prove less than they seem to.
const CASES: &str = "effect replay crash freeze store_error lost_commit_reply late_commit stall \
    late_effect denied_at_the_wire approved denied recovering reconciled released rolled_back \
    resolved_as_happened resolved_as_not_happened repeated check_failed rate_limited \
    idempotency_conflict ledger_unavailable keyless_replay header_replay unknown_tool \
    facts_read fact_unavailable resource_busy budget_exceeded over_budget_approved delayed \
    approval_expired sent_on_fresh_facts fell_back accepted job_done job_failed";

type Seen = BTreeMap<String, u64>;

fn setting(name: &str) -> Option<u64> {
    Some(std::env::var(name).ok()?.parse().unwrap())
}

fn promises_hold(kind: StoreKind, default_count: u64) {
    let first = setting("INTERLOCK_FIRST_SEED").unwrap_or(0);
    let count = setting("INTERLOCK_SCHEDULES").unwrap_or(default_count);
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let share = |thread: usize| {
        let stores = kind.open();
        let mut seen = Seen::new();
        for seed in (first..first + count).skip(thread).step_by(threads) {
            let truth = run(seed, &stores, Sabotage::None);
            let again = format!("scripts/simulate 1 {seed} {}", kind.name());
            assert!(
                truth.broken.is_empty(),
                "{:#?}\nRepeat it with: {again}",
                truth.broken
            );
            add(&mut seen, truth.seen);
        }
        seen
    };
    let mut seen = Seen::new();
    std::thread::scope(|scope| {
        let running: Vec<_> = (0..threads)
            .map(|thread| scope.spawn(move || share(thread)))
            .collect();
        for thread in running {
            add(&mut seen, thread.join().unwrap());
        }
    });
    println!(
        "{count} schedules kept the promises on {}, through: {seen:#?}",
        kind.name()
    );
    for case in CASES.split_whitespace() {
        assert!(
            count < 1000 || seen.contains_key(case),
            "no schedule had {case}"
        );
    }
}

fn add(all: &mut Seen, more: Seen) {
    for (case, times) in more {
        *all.entry(case).or_default() += times;
    }
}

#[test]
fn the_promises_hold_on_memory() {
    promises_hold(StoreKind::Memory, 1000);
}

#[test]
fn the_promises_hold_on_sqlite() {
    promises_hold(StoreKind::Sqlite, 60);
}

#[cfg(all(unix, feature = "postgres"))]
#[test]
fn the_promises_hold_on_postgres() {
    promises_hold(StoreKind::Postgres, 60);
}

#[test]
fn a_seed_repeats_its_schedule() {
    let stores = StoreKind::Memory.open();
    for seed in 0..20 {
        assert_eq!(
            run(seed, &stores, Sabotage::None).seen,
            run(seed, &stores, Sabotage::None).seen
        );
    }
}

fn assert_caught(sabotage: Sabotage, promise: &str) {
    let stores = StoreKind::Memory.open();
    let breaks = |seed| {
        run(seed, &stores, sabotage)
            .broken
            .iter()
            .any(|broken| broken.starts_with(promise))
    };
    let seed = (0..3000)
        .find(|seed| breaks(*seed))
        .expect("no schedule caught it");
    println!("seed {seed} caught {sabotage:?}");
}

#[test]
fn recording_after_sending_is_caught() {
    assert_caught(Sabotage::RecordAfterSending, "a second effect");
}

#[test]
fn resending_on_unknown_is_caught() {
    assert_caught(Sabotage::ResendOnUnknown, "a second effect");
}

#[test]
fn sending_without_asking_at_the_wire_is_caught() {
    assert_caught(Sabotage::NoPermitAtTheWire, "a second effect");
}

#[test]
fn taking_a_lost_reply_for_a_failed_commit_is_caught() {
    assert_caught(
        Sabotage::LostReplyMeansNotCommitted,
        "a request that was told it had not run ran",
    );
}

#[test]
fn reserving_without_a_ceiling_is_caught() {
    assert_caught(Sabotage::NoCeilings, "a budget was passed");
}

#[test]
fn taking_a_resource_unchecked_is_caught() {
    assert_caught(Sabotage::ResourcesLookFree, "a resource is held twice");
}

#[test]
fn a_cached_fact_is_caught() {
    assert_caught(
        Sabotage::CachedFacts,
        "a send relied on a fact older than its approval",
    );
}

#[test]
fn mixing_up_subjects_is_caught() {
    assert_caught(
        Sabotage::SubjectsAreOne,
        "a keyless call joined another subject's",
    );
}

#[test]
fn joining_a_call_whose_caller_waits_on_another_gateway_is_caught() {
    assert_caught(
        Sabotage::OtherGatewaysCallersHaveLeft,
        "two headers had one call",
    );
}
