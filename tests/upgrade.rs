//! What the first release stored, opened by this one. `released/make.py` made the files.

use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::support::{
    Backend, Gateway, Ledger, Postgres, Project, bounded, eventually, in_repository, verdict,
};

const ANN: (&str, &str) = ("Authorization", "Bearer ann-key");
const BOB: (&str, &str) = ("Authorization", "Bearer bob-key");
/// Their gateway was killed, so their leases have lapsed since they were exported.
const INTERRUPTED: [&str; 3] = ["sending", "retrying", "reconciling"];

struct Released {
    project: Project,
    ledger: Ledger,
    /// By the order that each call names.
    ids: Value,
    export: String,
    /// An approval covers its backend's address.
    backend_port: u16,
}

fn released(name: &str) -> String {
    in_repository(&format!("tests/released/a3670e9/{name}"))
}

fn read(name: &str) -> String {
    std::fs::read_to_string(released(name)).unwrap()
}

impl Released {
    fn on_sqlite() -> Self {
        let project = Project::empty();
        let file = project.path("ledger.db");
        std::fs::copy(released("ledger.db"), &file).unwrap();
        Released::new(project, Ledger::Sqlite(file), "sqlite", 9471)
    }

    fn on_postgres() -> Self {
        let server = Postgres::start();
        server.restore(&read("postgres.sql"));
        Released::new(Project::empty(), Ledger::Postgres(server), "postgres", 9472)
    }

    fn new(project: Project, ledger: Ledger, kind: &str, backend_port: u16) -> Self {
        for name in ["interlock.yaml", "interlock.lock"] {
            project.write(name, &read(name));
        }
        Released {
            project: project
                .with_env("STORE", &ledger.address())
                .with_env("BACKEND", &format!("http://127.0.0.1:{backend_port}")),
            ledger,
            ids: serde_json::from_str(&read(&format!("{kind}.ids.json"))).unwrap(),
            export: read(&format!("{kind}.export.jsonl")),
            backend_port,
        }
    }

    fn id(&self, order: &str) -> &str {
        self.ids[order].as_str().unwrap()
    }

    async fn assert_export_keeps_every_field(&self) {
        let export = self.project.run(&["calls", "export"]).await.stdout;
        assert!(export.contains(r#""fee":10.10,"serial":18446744073709551617"#));
        let export: Vec<_> = export.lines().rev().collect();
        assert!(export.len() >= self.export.lines().count());
        for (before, now) in self.export.lines().rev().zip(export) {
            let before: Value = serde_json::from_str(before).unwrap();
            let now: Value = serde_json::from_str(now).unwrap();
            let is_interrupted = INTERRUPTED.iter().any(|name| before["id"] == self.id(name));
            for (field, value) in before.as_object().unwrap() {
                let has_moved_on = ["status", "error", "story", "settled_at"].contains(&&**field);
                if !(is_interrupted && has_moved_on) {
                    assert_eq!(&now[field], value, "{field} of {before}");
                }
            }
        }
    }

    async fn result(
        &self,
        gateway: &Gateway,
        who: (&str, &str),
        order: &str,
        query: &str,
    ) -> Value {
        let route = format!("GET /v1/agents/default/calls/{}?{query}", self.id(order));
        gateway.send(&route, &[who], "").await.json()
    }

    async fn assert_open_calls_go_on(&self, gateway: &Gateway) {
        let approve = ["calls", "approve", self.id("pending")];
        assert_eq!(self.project.run(&approve).await.status, 0);
        for (order, expected) in [
            ("pending", "succeeded"),
            ("approved", "succeeded"),
            ("reconciling", "succeeded"),
            ("retrying", "failed busy"),
            ("sending", "unknown outcome_unknown"),
        ] {
            let stands = async || verdict(&self.result(gateway, ANN, order, "").await) == expected;
            eventually(stands).await;
        }
    }

    async fn assert_results_are_there(&self, gateway: &Gateway) {
        let mut text = String::new();
        let mut offset = json!(0);
        while !offset.is_null() {
            let query = format!("offset={offset}");
            let page = self.result(gateway, ANN, "paged", &query).await;
            text += page["result"].as_str().unwrap();
            offset = page["page"]["next_offset"].clone();
        }
        let whole = json!({ "order": "paged", "text": "0123456789".repeat(300) });
        assert_eq!(text, whole.to_string());

        let joined = self.result(gateway, BOB, "paid", "").await;
        assert_eq!(verdict(&joined), "succeeded");
        assert_eq!(self.result(gateway, BOB, "held", "").await["status"], 404);
    }

    async fn assert_keys_replay(&self, gateway: &Gateway) {
        let exact = r#","fee":10.10,"serial":18446744073709551617,"card":"4111111111111111""#;
        for (key, order, more, expected) in [
            ("paid", "paid", exact, "succeeded replayed"),
            ("new-1", "paid", exact, "succeeded replayed"),
            ("held", "held", "", "unknown replayed outcome_unknown"),
            ("new-2", "sending", "", "unknown replayed outcome_unknown"),
            ("resolved", "resolved", "", "succeeded replayed"),
            ("undone", "undone", "", "rolled_back replayed rolled_back"),
            ("released", "released", "", "succeeded replayed"),
            (
                "denied",
                "denied",
                r#","large":true"#,
                "refused replayed approval_denied",
            ),
            ("failed", "failed", "", "succeeded"),
        ] {
            let arguments = format!(r#"{{"key":"{key}","order":"{order}"{more}}}"#);
            let answer = gateway
                .call_with(&[ANN], "default", "pay", &arguments)
                .await;
            assert_eq!(verdict(&answer), expected, "{order}");
            assert_eq!(answer["id"], self.id(order));
        }
        let body = r#"{"tool": "note", "arguments": "{\"order\":\"header\"}"}"#;
        let headers = [ANN, ("Idempotency-Key", "h-1")];
        let again = gateway.send("POST /v1/agents/default/calls", &headers, body);
        assert_eq!(again.await.json()["id"], self.id("header"));
    }

    async fn assert_it_opens_whole(self) {
        assert_eq!(self.project.run(&["check"]).await.status, 0);
        assert_eq!(self.project.json(&["lock"]).await["changes"], json!([]));
        self.assert_export_keeps_every_field().await;

        let backend = Backend::start_on(self.backend_port).await;
        let gateway = self.project.serve().await;
        self.assert_open_calls_go_on(&gateway).await;
        self.assert_results_are_there(&gateway).await;
        self.assert_keys_replay(&gateway).await;
        assert_runs_and_limits_hold(&gateway).await;
        let rollback = ["calls", "rollback", self.id("paid")];
        assert_eq!(self.project.run(&rollback).await.status, 0);

        let order = |body: &str| serde_json::from_str::<Value>(body).unwrap()["order"].to_string();
        let mut sent: Vec<_> = backend
            .seen()
            .iter()
            .map(|seen| order(&seen.body))
            .collect();
        sent.sort();
        let expected = [
            "approved",
            "failed",
            "pending",
            "reconciling",
            "seen",
            "seen",
            "undo paid",
        ];
        assert_eq!(sent, expected.map(|order| format!("{order:?}")));
    }

    /// `grow` adds copies of a call, so that the migration takes long enough to be hit.
    async fn assert_a_kill_loses_nothing(self, grow: &str, format_version: &str) {
        self.ledger.sql(grow);
        let calls = format!("SELECT count(*) FROM {}", self.ledger.calls_table());
        let before = [format_version, &calls].map(|query| self.ledger.sql(query));

        let mut command = self.project.command(&["calls", "list"]);
        let mut migrating = command.stderr(Stdio::piped()).spawn().unwrap();
        let mut log = BufReader::new(migrating.stderr.take().unwrap()).lines();
        let line = bounded(log.next_line()).await.unwrap().unwrap();
        assert!(
            line.contains(&format!("format: {} calls", before[1])),
            "{line}"
        );
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        migrating.kill().await.unwrap();
        assert_eq!(
            [format_version, &calls].map(|query| self.ledger.sql(query)),
            before
        );

        let shown = self.project.json(&["calls", "show", self.id("paid")]).await;
        assert_eq!(shown["status"], "succeeded");
        assert_ne!(self.ledger.sql(format_version), before[0]);
        assert_eq!(self.ledger.sql(&calls), before[1]);
    }

    /// `statements` are those with which a running gateway of that release begins a transaction.
    async fn assert_an_old_gateway_is_stopped(self, statements: &[&str]) {
        for statement in statements {
            self.ledger.sql(statement);
        }
        assert_eq!(self.project.run(&["calls", "list"]).await.status, 0);
        for statement in statements {
            let error = self.ledger.try_sql(statement).unwrap_err();
            assert!(error.contains("upgrade this gateway"), "{error}");
        }
    }
}

async fn assert_runs_and_limits_hold(gateway: &Gateway) {
    for (run, tool, expected) in [
        ("open", "close", "succeeded"),
        ("new", "close", "refused check_failed"),
        ("halted", "note", "refused run_halted"),
        ("closed", "note", "refused run_closed"),
        ("open", "quote", "refused rate_limited"),
        ("new", "quote", "succeeded"),
        ("newer", "quote", "refused rate_limited"),
    ] {
        let headers = [ANN, ("Interlock-Run", run)];
        let answer = gateway.call_with(&headers, "default", tool, r#"{"order":"seen"}"#);
        assert_eq!(verdict(&answer.await), expected, "{tool} in {run}");
    }
}

#[tokio::test]
async fn its_sqlite_ledger_opens_whole() {
    Released::on_sqlite().assert_it_opens_whole().await;
}

#[tokio::test]
async fn its_postgres_ledger_opens_whole() {
    Released::on_postgres().assert_it_opens_whole().await;
}

#[tokio::test]
async fn a_kill_while_sqlite_is_migrated_loses_nothing() {
    let grow = "WITH RECURSIVE copies (n) AS (SELECT 1 UNION SELECT n + 1 FROM copies LIMIT 10000)
        INSERT INTO calls (id, tenant, subject, tool, is_write, status, updated_at, kept_until, record)
        SELECT id || n, tenant, subject, tool, is_write, status, updated_at, kept_until, record
        FROM calls, copies WHERE seq = 1";
    Released::on_sqlite()
        .assert_a_kill_loses_nothing(grow, "PRAGMA user_version")
        .await;
}

#[tokio::test]
async fn a_kill_while_postgres_is_migrated_loses_nothing() {
    let grow = "INSERT INTO interlock_calls
            (id, tenant, subject, tool, is_write, status, updated_at, kept_until, record)
        SELECT id || n, tenant, subject, tool, is_write, status, updated_at, kept_until, record
        FROM (SELECT * FROM interlock_calls ORDER BY seq LIMIT 1) first, generate_series(1, 5000) n";
    Released::on_postgres()
        .assert_a_kill_loses_nothing(grow, "SELECT version FROM interlock_version")
        .await;
}

#[tokio::test]
async fn a_gateway_of_that_release_can_begin_no_transaction_afterwards() {
    let catching_up = "SELECT prefix, seq FROM fresh_names WHERE seq > 0 ORDER BY seq";
    Released::on_sqlite()
        .assert_an_old_gateway_is_stopped(&[catching_up])
        .await;
    Released::on_postgres()
        .assert_an_old_gateway_is_stopped(&["SELECT interlock_now()"])
        .await;
}
