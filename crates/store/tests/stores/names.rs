//! Finding calls by name on SQLite, wherever a name's entry has got to. A name that is missed is a write that runs twice.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use interlock_contract::Digest;
use interlock_ledger::{Commit, CommitError, Store};
use interlock_store::SqliteStore;
use rusqlite::Connection;
use tempfile::TempDir;

use crate::file::open;
use crate::support::{START, bound, call, succeeded, write};

/// The slice that has the names which [`name`] gives, and one that has none of them.
const THEIR_SLICE: u8 = 0;
const OTHER_SLICE: u8 = 1;

/// One file, as two processes have it open.
struct Shared {
    stores: [SqliteStore; 2],
    file: Connection,
    _folder: TempDir,
}

/// All zeros, but for one byte. How far in that is says how long two names look alike.
fn name(place: usize, byte: u8) -> Digest {
    let mut bytes = [0; 32];
    bytes[place] = byte;
    Digest(bytes)
}

impl Shared {
    /// Each writer has merged, so each has its filter.
    async fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("ledger.db");
        let shared = Shared {
            stores: [open(&path).unwrap(), open(&path).unwrap()],
            file: Connection::open(&path).unwrap(),
            _folder: folder,
        };
        for process in 0..2 {
            shared.merge(process, OTHER_SLICE).await;
        }
        shared
    }

    async fn commit(&self, process: usize, commit: Commit) -> Result<(), CommitError> {
        let committed = self.stores[process].commit(Arc::new(commit)).await;
        committed.map(drop)
    }

    /// Gives the id of the new call.
    async fn bind(&self, process: usize, names: &[Digest]) -> String {
        let call = call("a", succeeded(START));
        let binding = |name: &Digest| (*name, call.id.clone());
        let commit = Commit {
            bind: names.iter().map(binding).collect(),
            ..write(&call)
        };
        self.commit(process, commit).await.unwrap();
        call.id
    }

    /// Adds enough entries that belong to no call for the next commit to begin with a merge.
    async fn merge(&self, process: usize, slice: u8) {
        let crowd = "WITH RECURSIVE crowd (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM crowd WHERE n < 32768)
            INSERT INTO recent_names (prefix, call) SELECT x'ffffffffffffffff', 0 FROM crowd";
        self.file.execute(crowd, []).unwrap();
        let choose = "UPDATE merges SET next_slice = ?1";
        self.file.execute(choose, [slice]).unwrap();
        self.commit(process, Commit::default()).await.unwrap();
        let next = self.number("next_slice FROM merges");
        assert_eq!(next, i64::from(slice + 1) % 32);
    }

    async fn prune(&self, process: usize, id: &str) {
        let expire = "UPDATE calls SET kept_until = iif(id = ?1, 0, 1 << 62)";
        self.file.execute(expire, [id]).unwrap();
        let pruned = self.stores[process].prune(Duration::ZERO, 100).await;
        assert_eq!(pruned.unwrap(), 1);
    }

    /// Asks a reader, and then the writer, which has a filter of its own.
    async fn assert_holders(&self, process: usize, name: Digest, holders: &[String]) {
        let found = bound(&self.stores[process], name).await;
        let found = BTreeSet::from_iter(found.iter().map(|call| &call.id));
        assert_eq!(found, BTreeSet::from_iter(holders), "{name:?}");

        let expecting = |allowed| Commit {
            expected_names: vec![(name, allowed)],
            ..Commit::default()
        };
        let all = expecting(holders.to_vec());
        self.commit(process, all).await.unwrap();
        for missing in holders {
            let others = holders.iter().filter(|id| *id != missing).cloned();
            let refused = self.commit(process, expecting(others.collect())).await;
            assert!(matches!(refused, Err(CommitError::Conflict)), "{name:?}");
        }
    }

    fn number(&self, query: &str) -> i64 {
        let query = format!("SELECT {query}");
        self.file.query_row(&query, [], |row| row.get(0)).unwrap()
    }

    /// The entries of real calls in `recent_names`, in `staged_names` and in the index.
    fn entries(&self) -> [i64; 3] {
        [
            self.number("count(*) FROM recent_names WHERE call > 0"),
            self.number("count(*) FROM staged_names WHERE call > 0"),
            self.number("coalesce(sum(length(packed)), 0) / 2 FROM index_fingerprints"),
        ]
    }
}

#[tokio::test]
async fn a_name_is_found_at_each_step_and_leaves_nothing_when_its_call_is_pruned() {
    let shared = Shared::new().await;
    let key = name(3, 1);
    for (merges, entries) in [
        (vec![], [1, 0, 0]),
        (vec![OTHER_SLICE], [0, 1, 0]),
        (vec![THEIR_SLICE], [0, 0, 1]),
    ] {
        let id = shared.bind(0, &[key]).await;
        for &slice in &merges {
            shared.merge(0, slice).await;
        }
        assert_eq!(shared.entries(), entries);
        for process in 0..2 {
            let holders = std::slice::from_ref(&id);
            shared.assert_holders(process, key, holders).await;
        }

        shared.prune(1, &id).await;
        shared.assert_holders(0, key, &[]).await;
        if !merges.is_empty() {
            shared.merge(1, THEIR_SLICE).await;
        }
        assert_eq!(shared.entries(), [0, 0, 0]);
    }
}

#[tokio::test]
async fn a_writer_finds_a_name_that_another_process_has_bound_and_merged_since_it_last_looked() {
    let shared = Shared::new().await;
    for (byte, slice) in [(0x40, OTHER_SLICE), (0x80, THEIR_SLICE)] {
        let key = name(3, byte);
        shared.assert_holders(0, key, &[]).await;
        let id = shared.bind(1, &[key]).await;
        shared.merge(1, slice).await;
        shared.assert_holders(0, key, &[id]).await;
    }
}

#[tokio::test]
async fn a_name_that_left_the_index_takes_no_other_with_it() {
    let shared = Shared::new().await;
    let key = name(3, 1);
    let first = shared.bind(0, &[key]).await;
    shared.merge(0, THEIR_SLICE).await;
    shared.prune(0, &first).await;

    // The ledger was empty, so this call has the `seq` of the pruned one.
    let second = shared.bind(0, &[key]).await;
    assert_eq!(shared.number("seq FROM calls"), 1);
    let [kept, dropped] = [name(5, 1), name(5, 2)];
    let third = shared.bind(0, &[kept, dropped]).await;
    shared.merge(0, THEIR_SLICE).await;
    shared.assert_holders(1, key, &[second]).await;

    let unbind = Commit {
        unbind: vec![(dropped, third.clone())],
        ..Commit::default()
    };
    shared.commit(0, unbind).await.unwrap();
    shared.merge(0, THEIR_SLICE).await;
    shared.assert_holders(1, dropped, &[]).await;
    shared.assert_holders(1, kept, &[third]).await;
}

#[tokio::test]
async fn a_name_is_unbound_without_another_that_shares_its_entry() {
    let shared = Shared::new().await;
    let [kept, dropped] = [name(20, 1), name(20, 2)];
    let id = shared.bind(0, &[kept, dropped]).await;
    let unbind = Commit {
        unbind: vec![(dropped, id.clone())],
        ..Commit::default()
    };
    shared.commit(0, unbind).await.unwrap();
    shared.assert_holders(1, dropped, &[]).await;
    shared.assert_holders(1, kept, &[id]).await;
}

#[tokio::test]
async fn every_slice_has_its_turn_and_keeps_its_names() {
    let shared = Shared::new().await;
    // The first and the last name of each first byte.
    let edges = (0..=u8::MAX).flat_map(|first| {
        [u8::MIN, u8::MAX - 1].map(|rest| {
            let mut bytes = [rest; 32];
            bytes[0] = first;
            Digest(bytes)
        })
    });
    let edges = Vec::from_iter(edges);
    let id = shared.bind(0, &edges).await;
    for slice in 0..32 {
        shared.merge(0, slice).await;
    }
    assert_eq!(shared.entries(), [0, 0, 512]);
    for key in edges {
        shared
            .assert_holders(1, key, std::slice::from_ref(&id))
            .await;
    }
}

#[tokio::test]
async fn two_processes_agree_with_a_plain_set_whatever_is_bound_merged_and_pruned() {
    let shared = Shared::new().await;
    let mut random = fastrand::Rng::with_seed(7);
    let names = [0, 1, 2, 3, 5, 20].map(|place| [name(place, 1), name(place, 2)]);
    let names = names.as_flattened();
    let mut calls: Vec<String> = Vec::new();
    let mut bindings = BTreeSet::<(Digest, String)>::new();
    for _ in 0..400 {
        let process = random.usize(..2);
        let key = names[random.usize(..names.len())];
        let call = random.choice(&calls).cloned();
        let binding = random.choice(&bindings).cloned();
        match (random.u8(..20), call, binding) {
            (0, ..) => shared.merge(process, random.u8(..2)).await,
            (1..4, Some(id), _) => {
                shared.prune(process, &id).await;
                calls.retain(|kept| *kept != id);
                bindings.retain(|(_, holder)| *holder != id);
            }
            (4..9, _, Some(binding)) => {
                bindings.remove(&binding);
                let unbind = Commit {
                    unbind: vec![binding],
                    ..Commit::default()
                };
                shared.commit(process, unbind).await.unwrap();
            }
            (9..17, Some(id), _) => {
                bindings.insert((key, id.clone()));
                let bind = Commit {
                    bind: vec![(key, id)],
                    ..Commit::default()
                };
                shared.commit(process, bind).await.unwrap();
            }
            _ => {
                let id = shared.bind(process, &[key]).await;
                bindings.insert((key, id.clone()));
                calls.push(id);
            }
        }
        let asked = random.usize(..2);
        for &key in names {
            let holders = bindings.iter().filter(|(name, _)| *name == key);
            let holders = Vec::from_iter(holders.map(|(_, id)| id.clone()));
            shared.assert_holders(asked, key, &holders).await;
        }
    }
}

#[tokio::test]
async fn the_index_keeps_its_format_and_a_bucket_that_lost_its_calls_is_mended() {
    let shared = Shared::new().await;
    let mut key = name(1, 9);
    key.0[2..4].copy_from_slice(&[0xab, 0xcd]);
    let id = shared.bind(0, &[key]).await;
    shared.merge(0, THEIR_SLICE).await;
    let stored =
        "bucket FROM index_fingerprints AS fingerprints JOIN index_calls AS calls USING (bucket)
                  WHERE fingerprints.packed = x'abcd' AND calls.packed = x'01'";
    assert_eq!(shared.number(stored), 9);

    shared.file.execute("DELETE FROM index_calls", []).unwrap();
    shared.assert_holders(1, key, &[id]).await;

    shared.bind(0, &[name(1, 9)]).await;
    shared.merge(0, THEIR_SLICE).await;
    assert_eq!(
        shared.number("bucket FROM index_calls WHERE packed = x'0201'"),
        9
    );
}
