//! What every store does with runs and rate limits.

use std::time::Duration;

use interlock_ledger::{
    Call, Commit, CommitError, ExpectedRun, HistoryCheck, Member, MemberQuery, Millis, Query,
    RunChange, RunKey, Snapshot, Spend,
};

use crate::support::{Fixture, START, call, held, name, next_version, succeeded, write};

fn counting_in(tenant: &str, id: &str) -> RunChange {
    RunChange {
        counts_call: true,
        ..RunChange::new(RunKey::named(tenant, "", id), id.into())
    }
}

fn changing(change: RunChange) -> Commit {
    Commit {
        run: Some(change),
        ..Commit::default()
    }
}

fn entering(id: &str, call: &Call) -> Commit {
    let change = RunChange {
        member: Some(Member::of(call)),
        ..counting_in("a", id)
    };
    Commit {
        run: Some(change),
        ..write(call)
    }
}

/// Counts a call in the run "r", if that is as `adjust` says.
fn expecting(adjust: impl FnOnce(&mut ExpectedRun)) -> Commit {
    let mut expected = ExpectedRun {
        id: "r".into(),
        version: 0,
        last_admitted_in: Millis::MIN..Millis::MAX,
        calls_below: None,
        history: None,
    };
    adjust(&mut expected);
    changing(RunChange {
        expected: Some(expected),
        ..counting_in("a", "r")
    })
}

async fn load(ledger: &Fixture, id: &str, since: i64) -> Snapshot {
    let key = RunKey {
        is_series: id.ends_with('-'),
        ..RunKey::named("a", "", id)
    };
    let query = Query {
        run: Some(key),
        members: Some(MemberQuery {
            since,
            ..MemberQuery::default()
        }),
        ..Query::default()
    };
    ledger.store.load(query).await.unwrap()
}

pub async fn a_series_gives_its_newest_run(ledger: Fixture) {
    let member = call("a", held());
    for commit in [
        changing(counting_in("a", "mcp-s-9")),
        entering("mcp-s-10", &member),
        changing(counting_in("b", "mcp-s-11")),
        changing(counting_in("a", "t-1")),
    ] {
        ledger.commit(commit).await.unwrap();
    }
    let id_of = async |id| load(&ledger, id, 0).await.run.map(|run| run.id);
    assert_eq!(id_of("mcp-s-").await.unwrap(), "mcp-s-10");
    assert_eq!(id_of("mcp-s-9").await.unwrap(), "mcp-s-9");
    assert_eq!(id_of("mcp-s-1").await, None);

    ledger.set_time(START + 10_000);
    let pruned = ledger.store.prune(Duration::from_secs(5), 100).await;
    assert_eq!(pruned.unwrap(), 3, "a run with a call left stays");
    assert_eq!(load(&ledger, "mcp-s-", 0).await.members[0].id, member.id);
}

pub async fn a_change_that_rules_have_not_seen_is_a_conflict(ledger: Fixture) {
    let first = call("a", held());
    let second = call("a", held());
    ledger.commit(entering("r", &first)).await.unwrap();
    ledger.commit(entering("r", &second)).await.unwrap();
    let seen = load(&ledger, "r", 0).await.run.unwrap().revision;
    let settled = next_version(&first, succeeded(START));
    ledger.commit(write(&settled)).await.unwrap();

    let changed = load(&ledger, "r", seen).await.members;
    let changed: Vec<_> = changed.iter().map(|call| &call.id).collect();
    assert_eq!(changed, [&first.id]);

    for (tool, known_version, holds) in [("tool", 1, false), ("tool", 2, true), ("other", 1, true)]
    {
        let check = HistoryCheck {
            since: seen,
            tools: Some(vec![tool.into()]),
            known: vec![(first.id.clone(), known_version)],
        };
        let commit = expecting(|expected| expected.history = Some(check));
        let expected = if holds {
            Ok(seen + 1)
        } else {
            Err(CommitError::Conflict)
        };
        let result = ledger.commit(commit).await;
        assert_eq!(result.map(|committed| committed.run_revision), expected);
    }
}

pub async fn a_budget_is_counted_by_the_store(ledger: Fixture) {
    let within_two = || expecting(|expected| expected.calls_below = Some(2));
    ledger.commit(within_two()).await.unwrap();
    ledger.commit(within_two()).await.unwrap();
    let third = ledger.commit(within_two()).await;
    assert_eq!(third.err(), Some(CommitError::Conflict));
    assert_eq!(load(&ledger, "r", 0).await.run.unwrap().calls_made, 2);
}

pub async fn a_limit_is_a_sliding_window(ledger: Fixture) {
    let limit = |meter, calls| Spend {
        name: name(meter),
        calls,
        per_ms: 1000,
    };
    let refusal_at = async |after: Millis| {
        ledger.set_time(START + after);
        let commit = Commit {
            spends: vec![limit("wide", 3), limit("narrow", 2)],
            ..Commit::default()
        };
        ledger.commit(commit).await.err()
    };
    let limited = |wait_ms| Some(CommitError::Limited { index: 1, wait_ms });
    assert_eq!(refusal_at(0).await, None);
    assert_eq!(refusal_at(400).await, None);
    assert_eq!(refusal_at(700).await, limited(300));
    assert_eq!(
        refusal_at(999).await,
        limited(1),
        "a refusal spends nothing"
    );
    assert_eq!(refusal_at(1000).await, None);
    assert_eq!(refusal_at(1001).await, limited(399));
}
