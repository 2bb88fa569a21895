//! What only PostgreSQL can get wrong.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{join_all, try_join_all};
use interlock_ledger::{Commit, CommitError, Hint, Spend, State, Store};
use interlock_store::PostgresStore;

use crate::postgres::Postgres;
use crate::support::{START, admission, bound, call, held, name, next_version, write};

async fn open_together(server: &Postgres, count: usize) -> Vec<PostgresStore> {
    let opening = (0..count).map(|_| PostgresStore::open(&server.url));
    try_join_all(opening).await.unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn gateways_that_start_together_migrate_once_and_lose_no_update() {
    let server = Postgres::start();
    let stores = open_together(&server, 6).await;
    let counter = admission(name("key"), &call("a", held()));
    stores[0].commit(Arc::new(counter)).await.unwrap();

    let add_twenty = async |store: &PostgresStore| {
        let mut added = 0;
        while added < 20 {
            let mut next = next_version(&bound(store, name("key")).await[0], held());
            next.progress.sends.attempts += 1;
            match store.commit(Arc::new(write(&next))).await {
                Ok(_) => added += 1,
                Err(error) => assert_eq!(error, CommitError::Conflict),
            }
        }
    };
    join_all(stores.iter().map(add_twenty)).await;
    let counter = &bound(&stores[0], name("key")).await[0];
    assert_eq!(counter.progress.sends.attempts, 120);

    server.sql("UPDATE interlock_version SET version = 99");
    let refusal = PostgresStore::open(&server.url).await.map(drop);
    assert!(refusal.unwrap_err().0.contains("upgrade Interlock"));
    let commit = Arc::new(write(&call("a", held())));
    let refusal = stores[0].commit(commit).await.unwrap_err();
    assert!(refusal.to_string().contains("upgrade this gateway"));
}

/// A conflict would cost each gateway a round trip for every other's write.
#[tokio::test(flavor = "multi_thread")]
async fn gateways_share_a_limit_exactly_and_never_conflict_over_it() {
    let server = Postgres::start_with("default_transaction_isolation = serializable");
    let stores = open_together(&server, 8).await;
    let spend = async |store: &PostgresStore| {
        let limit = Spend {
            name: name("shared"),
            calls: 150,
            per_ms: 3_600_000,
        };
        let commit = Commit {
            spends: vec![limit],
            ..write(&call("a", held()))
        };
        store.commit(Arc::new(commit)).await
    };
    let results = join_all(stores.iter().cycle().take(200).map(spend)).await;
    let refusals: Vec<_> = results.into_iter().filter_map(Result::err).collect();
    assert_eq!(refusals.len(), 50);
    for refusal in refusals {
        assert!(matches!(refusal, CommitError::Limited { .. }), "{refusal}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_approval_on_one_gateway_is_a_hint_on_another() {
    let server = Postgres::start();
    let stores = open_together(&server, 2).await;
    let mut approved = call("a", held());
    let expected = Hint {
        call: approved.id.clone(),
        is_work: true,
    };
    // Again and again, since nothing says when the other has begun to listen.
    let approving = async {
        for _ in 0..600 {
            stores[0].commit(Arc::new(write(&approved))).await.unwrap();
            approved = next_version(
                &approved,
                State::Approved {
                    since: START,
                    tries: 0,
                    obstacle: None,
                },
            );
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    let heard = tokio::select! {
        hint = stores[1].hint() => Some(hint),
        () = approving => None,
    };
    assert_eq!(heard, Some(expected));
}
