//! What only SQLite can get wrong.

use std::path::Path;
use std::sync::Arc;

use interlock_ledger::{Status, Store};
use interlock_store::SqliteStore;
use rusqlite::Connection;

use crate::support::{START, StoppedClock, bound, call, name, succeeded, write};

pub fn open(path: &Path) -> Result<SqliteStore, String> {
    SqliteStore::open(path, StoppedClock::at_start()).map_err(|error| error.to_string())
}

#[test]
fn many_can_create_one_file_together() {
    for _ in 0..5 {
        let folder = tempfile::tempdir().unwrap();
        let create = || open(&folder.path().join("new folder/ledger.db")).map(drop);
        std::thread::scope(|scope| {
            for thread in [(); 8].map(|()| scope.spawn(create)) {
                assert_eq!(thread.join().unwrap(), Ok(()));
            }
        });
    }
}

#[test]
fn a_file_that_is_not_ours_or_is_newer_is_refused_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let [text, foreign, newer] = ["text", "foreign", "newer"].map(|name| folder.path().join(name));
    let run = |path, sql| Connection::open(path).unwrap().execute_batch(sql).unwrap();
    std::fs::write(&text, "notes ".repeat(100)).unwrap();
    run(&foreign, "CREATE TABLE theirs (a)");
    run(
        &newer,
        "PRAGMA application_id = 0x494C434B; PRAGMA user_version = 99",
    );
    for (path, says) in [
        (&text, "not an Interlock ledger"),
        (&foreign, "not an Interlock ledger"),
        (&newer, "Upgrade Interlock"),
    ] {
        let before = std::fs::read(path).unwrap();
        let error = open(path).map(drop).unwrap_err();
        assert!(error.contains(says), "{error}");
        assert_eq!(std::fs::read(path).unwrap(), before);
    }
}

#[cfg(unix)]
#[test]
fn only_the_owner_can_read_the_file() {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::tempdir().unwrap();
    let _store = open(&folder.path().join("ledger.db")).unwrap();
    for file in ["ledger.db", "ledger.db-wal"] {
        let metadata = folder.path().join(file).metadata().unwrap();
        assert_eq!(metadata.permissions().mode() & 0o777, 0o600);
    }
}

#[tokio::test]
async fn the_oldest_file_is_migrated_and_a_record_that_cannot_be_read_keeps_its_text() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("ledger.db");
    let record = r#"{"id":"1","tenant":"a","subject":"","agent":"b","tool":"pay","effect":"write",
        "contract_version":null,"contract_digest":null,"arguments":{"cents":10.10},
        "status":"succeeded","attempts":1,"story":[{"at":1,"kind":"sent"}],"created_at":1,
        "admitted_at":1,"updated_at":2,"settled_at":2,"sends":1,"delivery":"done",
        "holds_unknown":true,"window_ms":0}"#;
    let old = Connection::open(&path).unwrap();
    old.execute_batch(concat!(
        include_str!("../../src/sqlite/migrations/0001_calls.sql"),
        "PRAGMA application_id = 0x494C434B; PRAGMA user_version = 1"
    ))
    .unwrap();
    for (seq, record, key) in [(1, record, "whole"), (2, "{cut", "cut")] {
        let insert = r#"INSERT INTO calls
            VALUES (?1, ?1, 'a', '', 'pay', 1, 'succeeded', 2, 2, NULL, ?2, '{"value":7}')"#;
        old.execute(insert, (seq, record)).unwrap();
        let bind = "INSERT INTO bindings VALUES (?1, ?2)";
        old.execute(bind, (name(key).0, seq)).unwrap();
    }

    let store = open(&path).unwrap();
    let call = &bound(&store, name("whole")).await[0];
    assert_eq!(call.status(), Status::Succeeded);
    assert_eq!(call.intent().arguments.as_str(), r#"{"cents":10.10}"#);
    assert_eq!(call.output.as_ref().unwrap().result().as_str(), "7");

    assert!(bound(&store, name("cut")).await[0].is_damaged());
    assert_eq!(store.counts(None).await.unwrap().damaged, 1);
    let text = old.query_row("SELECT record FROM calls WHERE seq = 2", [], |row| {
        row.get::<_, String>(0)
    });
    assert_eq!(text.unwrap(), "{cut");
}

#[cfg(unix)]
#[tokio::test]
async fn a_file_that_was_moved_away_takes_no_more_writes() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("ledger.db");
    let store = open(&path).unwrap();
    std::fs::rename(&path, folder.path().join("moved.db")).unwrap();
    let commit = Arc::new(write(&call("a", succeeded(START))));
    let error = store.commit(commit).await.unwrap_err().to_string();
    assert!(error.contains("moved or deleted"), "{error}");
}
