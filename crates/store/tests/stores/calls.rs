//! What every store does with calls.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use interlock_json::WriteJson;
use interlock_ledger::{
    Commit, CommitError, DueKind, Event, EventKind, Filter, Join, KeptContract, Problem, State,
    Status, Work,
};

use crate::support::{
    Fixture, START, admission, bound, call, call_at, held, name, next_version, succeeded, write,
};

pub async fn a_call_comes_back_whole_by_its_name(ledger: Fixture) {
    let kept = call("a'; DROP TABLE calls; --\0", succeeded(START));
    ledger.commit(admission(name("key"), &kept)).await.unwrap();
    assert_eq!(
        bound(&*ledger.store, name("key")).await,
        std::slice::from_ref(&kept)
    );
    assert_eq!(bound(&*ledger.store, name("other")).await, []);

    let unbind = Commit {
        unbind: vec![(name("key"), kept.id)],
        ..Commit::default()
    };
    ledger.commit(unbind).await.unwrap();
    assert_eq!(bound(&*ledger.store, name("key")).await, []);
}

pub async fn of_racing_admissions_one_wins(ledger: Fixture) {
    let race = |_| {
        let store = ledger.store.clone();
        let commit = Arc::new(admission(name("key"), &call("a", held())));
        tokio::spawn(async move { store.commit(commit).await })
    };
    let results = join_all((0..32).map(race)).await;
    let errors = results.into_iter().filter_map(|ended| ended.unwrap().err());
    assert_eq!(Vec::from_iter(errors), vec![CommitError::Conflict; 31]);
    assert_eq!(ledger.ids(Filter::default()).await.len(), 1);
}

pub async fn a_stale_version_conflicts_and_writes_nothing(ledger: Fixture) {
    let first = call("a", held());
    let second = next_version(&first, succeeded(START));
    ledger.commit(admission(name("key"), &first)).await.unwrap();
    ledger.commit(write(&second)).await.unwrap();

    let relies_on_the_first = Commit {
        expected_calls: vec![(first.id.clone(), 1)],
        ..write(&call("a", held()))
    };
    let overwrites_the_second = write(&next_version(&first, held()));
    for stale in [relies_on_the_first, overwrites_the_second, write(&first)] {
        assert_eq!(
            ledger.commit(stale).await.err(),
            Some(CommitError::Conflict)
        );
    }
    assert_eq!(ledger.ids(Filter::default()).await, [first.id.as_str()]);
    assert_eq!(bound(&*ledger.store, name("key")).await, [second]);
    let versions = ledger.store.versions(vec![first.id.clone(), "none".into()]);
    assert_eq!(versions.await.unwrap(), [(first.id, 2)]);
}

pub async fn a_story_is_only_added_to(ledger: Fixture) {
    let story = [EventKind::Sent, EventKind::Replayed, EventKind::Succeeded];
    let story = story.map(|kind| Event::new(kind, START + 5).noting("a \0 note"));
    let first = call("a", held());

    let mut made = admission(name("key"), &first);
    made.writes[0].events.push(story[0].clone());
    let mut joined = Commit::default();
    joined.joins.push(Join {
        call: first.id.clone(),
        event: story[1].clone(),
    });
    let mut ended = write(&next_version(&first, succeeded(START)));
    ended.writes[0].events.push(story[2].clone());
    for commit in [made, joined, ended] {
        ledger.commit(commit).await.unwrap();
    }

    let stories = ledger.store.stories(vec!["none".into(), first.id]).await;
    assert_eq!(stories.unwrap(), [Vec::new(), story.to_vec()]);
    let stored = &bound(&*ledger.store, name("key")).await[0];
    assert_eq!((stored.version, stored.joined_at), (2, START + 5));
}

pub async fn lists_filter_and_page_newest_first(ledger: Fixture) {
    let refused = State::Refused {
        at: START,
        problem: Problem::run_required(),
    };
    let calls = [
        call("a", succeeded(START)),
        call("b", held()),
        call("a", refused),
        call("a", held()),
    ];
    ledger.append(&calls).await;
    ledger.append(&calls).await;

    let id = |index: &usize| calls[*index].id.clone();
    let expect = async |expected: &[usize], change: &dyn Fn(&mut Filter)| {
        let mut filter = Filter::default();
        change(&mut filter);
        let expected: Vec<_> = expected.iter().map(id).collect();
        assert_eq!(ledger.ids(filter.clone()).await, expected, "{filter:?}");
    };
    expect(&[3, 2, 1, 0], &|_| {}).await;
    expect(&[3, 2], &|filter| filter.limit = 2).await;
    expect(&[3, 2, 0], &|filter| filter.tenant = Some("a".into())).await;
    expect(&[3, 1], &|filter| filter.status = Some(Status::Unknown)).await;
    expect(&[], &|filter| filter.status = Some(Status::Running)).await;
    expect(&[1, 0], &|filter| filter.before = Some(id(&2))).await;
    expect(&[3, 2, 1], &|filter| filter.after = Some(id(&0))).await;
    expect(&[3, 1, 0], &|filter| filter.admitted_writes = true).await;
    expect(&[], &|filter| filter.tool = Some("other".into())).await;
    expect(&[3, 1], &|filter| filter.unsettled = true).await;
}

pub async fn tenants_take_turns_at_what_is_due(ledger: Fixture) {
    let approved = |tenant, since| {
        call(
            tenant,
            State::Approved {
                since,
                tries: 0,
                obstacle: None,
            },
        )
    };
    let calls = [
        approved("busy", START - 30),
        approved("busy", START - 20),
        approved("quiet", START - 10),
        approved("early", START + 10),
        call("a", held()),
    ];
    ledger.append(&calls).await;

    let due = async |work, limit| {
        let due = ledger.store.due(vec![DueKind::Work(work)], limit).await;
        Vec::from_iter(due.unwrap().into_iter().map(|due| due.id))
    };
    let id = |index: usize| calls[index].id.clone();
    assert_eq!(due(Work::Send, 2).await, [0, 2].map(id));
    assert_eq!(due(Work::Send, 9).await, [0, 2, 1].map(id));
    assert!(due(Work::Recover, 9).await.is_empty());
    let counts = ledger.store.counts(None).await.unwrap();
    assert_eq!((counts.pending, counts.unknown, counts.damaged), (4, 1, 0));
}

pub async fn pruning_spares_the_young_and_the_unsettled(ledger: Fixture) {
    let old = call("a", succeeded(START));
    let unsettled = call("a", held());
    let later = START + 10_000;
    let young = call_at(later, "a", succeeded(later));
    ledger.commit(admission(name("key"), &old)).await.unwrap();
    ledger.append(&[unsettled.clone(), young.clone()]).await;
    ledger.set_time(later);

    let pruned = ledger.store.prune(Duration::from_secs(5), 100).await;
    assert_eq!(pruned.unwrap(), 1);
    assert_eq!(
        ledger.ids(Filter::default()).await,
        [young.id, unsettled.id]
    );
    assert_eq!(bound(&*ledger.store, name("key")).await, []);
}

pub async fn contracts_are_kept_by_digest(ledger: Fixture) {
    let contract = KeptContract {
        digest: "d".into(),
        tool: "tool".into(),
        text: "text".to_raw(),
    };
    let twice = vec![contract.clone(), contract.clone()];
    ledger.store.keep_contracts(twice).await.unwrap();
    assert_eq!(ledger.store.contract("d").await.unwrap(), Some(contract));
    assert_eq!(ledger.store.contract("e").await.unwrap(), None);
}
