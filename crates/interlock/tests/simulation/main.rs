//! Seeded schedules of calls, faults and operators, on several real engines over one store and a
//! virtual clock. The backend's true effects are the judge.
//!
//! `scripts/simulate COUNT [FIRST_SEED]` runs any number.
#![allow(clippy::unwrap_used, clippy::panic, clippy::print_stdout)]

mod backend;
mod cluster;
mod node;
mod schedule;
mod truth;
#[path = "../rules/bench/world.rs"]
mod world;

use std::collections::BTreeMap;

use schedule::{Sabotage, run};

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

#[test]
fn the_promises_hold_on_every_schedule() {
    let (first, count) = (
        setting("INTERLOCK_FIRST_SEED", 0),
        setting("INTERLOCK_SCHEDULES", 2000),
    );
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let share = |thread: usize| {
        let mut seen = BTreeMap::<&str, u64>::new();
        for seed in (first..first + count).skip(thread).step_by(threads) {
            let truth = run(seed, Sabotage::None);
            assert!(
                truth.broken.is_empty(),
                "seed {seed}: {:#?}\nRepeat it with: scripts/simulate 1 {seed}",
                truth.broken
            );
            truth
                .seen
                .into_iter()
                .for_each(|(what, times)| *seen.entry(what).or_default() += times);
        }
        seen
    };
    let shares: Vec<_> = std::thread::scope(|scope| {
        let running: Vec<_> = (0..threads)
            .map(|thread| scope.spawn(move || share(thread)))
            .collect();
        running
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    });
    let mut seen = BTreeMap::<&str, u64>::new();
    shares
        .into_iter()
        .flatten()
        .for_each(|(what, times)| *seen.entry(what).or_default() += times);
    println!("{count} schedules kept the promises, through: {seen:#?}");

    let wanted = "effect replay crash store_error stall late_commit approved denied recovering reconciled released rolled_back resolved_as_happened resolved_as_not_happened repeated";
    assert!(
        count < 1000 || wanted.split(' ').all(|what| seen.contains_key(what)),
        "the schedules miss a case"
    );
}

#[test]
fn a_seed_repeats_its_schedule() {
    for seed in 0..20 {
        assert_eq!(
            run(seed, Sabotage::None).seen,
            run(seed, Sabotage::None).seen
        );
    }
}

fn first_to_catch(sabotage: Sabotage, broken_promise: &str) -> Option<u64> {
    (0..2000).find(|seed| {
        run(*seed, sabotage)
            .broken
            .iter()
            .any(|broken| broken.starts_with(broken_promise))
    })
}

#[test]
fn recording_after_sending_is_caught() {
    assert!(first_to_catch(Sabotage::RecordAfterSending, "a second effect").is_some());
}

#[test]
fn resending_on_unknown_is_caught() {
    assert!(first_to_catch(Sabotage::ResendOnUnknown, "a second effect").is_some());
}
