//! `interlock drill`, on backends that keep their contract's claims and on those that do not.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::extract::{Path, State};
use axum::http::HeaderMap;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::support::{Project, Ran};
use crate::support_desk::Desk;

const CATALOG: &str = r#"
version: 1
plugins: { bank: { http: { base_url: "${BANK}" } } }
defaults:
  write: { safe_in: [loop], approval: always, retry: none, rate_limit: none, on_unknown: hold, rollback: irreversible }
tools:
  standing: { effect: read, description: S., input: {}, run: { plugin: bank, http: GET /standing } }
  find:
    effect: read
    description: F.
    input: { type: object, required: [id], properties: { id: { type: string } } }
    run: { plugin: bank, http: "GET /find/{id}" }
  cancel:
    effect: write
    description: C.
    input: { type: object, required: [number], properties: { number: { type: integer } } }
    idempotency: none
    run: { plugin: bank, http: "POST /cancel/{number}" }
  pay:
    effect: write
    description: { summary: P., examples: [{ cents: 5 }] }
    input: { type: object, required: [key], properties: { cents: { type: integer }, key: { type: string } } }
    idempotency: { key: key, forward: { header: Idempotency-Key } }
    on_unknown: { reconcile: { tool: find, arguments: { id: call.id }, happened: result, after: 100ms } }
    rollback: { tool: cancel, arguments: { number: result } }
    drill: { count: { tool: standing, value: result } }
    run: { plugin: bank, http: POST /pay }
"#;

#[derive(Clone)]
struct Bank {
    flaw: &'static str,
    payments: Arc<Mutex<Vec<Payment>>>,
}

struct Payment {
    key: String,
    stands: bool,
    at: Instant,
}

impl Bank {
    async fn open(flaw: &'static str) -> (Bank, Project) {
        let bank = Bank {
            flaw,
            payments: Arc::default(),
        };
        let routes = Router::new()
            .route("/pay", post(pay))
            .route("/find/{id}", get(find))
            .route("/cancel/{number}", post(cancel))
            .route(
                "/standing",
                get(async |State(bank): State<Bank>| Json(bank.standing())),
            );
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, routes.with_state(bank.clone())).into_future());
        (bank, Project::with_catalog(CATALOG).with_env("BANK", &url))
    }

    fn standing(&self) -> usize {
        self.payments
            .lock()
            .unwrap()
            .iter()
            .filter(|payment| payment.stands)
            .count()
    }
}

async fn pay(State(bank): State<Bank>, headers: HeaderMap) -> Json<usize> {
    let key = headers["idempotency-key"].to_str().unwrap();
    let earlier = |payments: &[Payment]| payments.iter().position(|payment| payment.key == key);
    let on_arrival = earlier(&bank.payments.lock().unwrap());
    sleep(Duration::from_millis(if bank.flaw == "deduplicates late" {
        1500
    } else {
        0
    }))
    .await;
    let mut payments = bank.payments.lock().unwrap();
    let twin = match bank.flaw {
        "ignores the key" => None,
        "deduplicates late" => on_arrival,
        _ => earlier(&payments),
    };
    Json(twin.unwrap_or_else(|| {
        payments.push(Payment {
            key: key.into(),
            stands: true,
            at: Instant::now(),
        });
        payments.len() - 1
    }))
}

async fn find(State(bank): State<Bank>, Path(id): Path<String>) -> Json<bool> {
    let payments = bank.payments.lock().unwrap();
    let found = payments.iter().find(|payment| payment.key == id);
    Json(match bank.flaw {
        "always says no" => false,
        "always says yes" => true,
        "lags" => found.is_some_and(|payment| payment.at.elapsed() > Duration::from_secs(3)),
        _ => found.is_some(),
    })
}

async fn cancel(State(bank): State<Bank>, Path(number): Path<usize>) -> Json<Value> {
    bank.payments.lock().unwrap()[number].stands = bank.flaw == "cancels nothing";
    Json(json!({}))
}

pub fn verdicts(ran: &Ran) -> String {
    let report: Value = serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran:?}"));
    let text = |claim: &Value, name: &str| claim[name].as_str().unwrap().to_owned();
    let claims = report["claims"].as_array().unwrap().iter();
    Vec::from_iter(
        claims.map(|claim| format!("{} {}", text(claim, "claim"), text(claim, "verdict"))),
    )
    .join(", ")
}

#[tokio::test]
async fn each_flaw_breaks_its_own_claim_and_no_other() {
    let drills = [
        ("none", "", "one effect"),
        ("ignores the key", "idempotency", "does not deduplicate"),
        (
            "deduplicates late",
            "idempotency",
            "only once the first has ended",
        ),
        ("lags", "reconcile", "It lags"),
        ("always says no", "reconcile", "still said no"),
        ("always says yes", "reconcile", "before anything was sent"),
        ("cancels nothing", "rollback", "left 1 effect"),
    ]
    .map(async |(flaw, broken, evidence)| {
        let (bank, project) = Bank::open(flaw).await;
        let ran = project.run(&["drill", "pay", "--yes", "--json"]).await;
        let expected = ["idempotency", "reconcile", "rollback"].map(|claim| {
            format!(
                "{claim} {}",
                if claim == broken { "broken" } else { "held" }
            )
        });
        assert_eq!(
            (verdicts(&ran), ran.status),
            (expected.join(", "), i32::from(flaw != "none")),
            "{flaw}: {ran:?}"
        );
        assert!(ran.stdout.contains(evidence), "{flaw}: {ran:?}");
        assert_eq!(bank.standing(), usize::from(broken == "rollback"), "{flaw}");
        assert!(!project.path(".interlock").exists());
    });
    futures_util::future::join_all(drills).await;
}

#[tokio::test]
async fn what_was_not_tested_is_untried() {
    const NONE_TRIED: &str = "idempotency untried, reconcile untried, rollback untried";
    let (bank, project) = Bank::open("ignores the key").await;
    let planned = project.run(&["drill", "pay", "--json"]).await;
    assert_eq!(verdicts(&planned), NONE_TRIED);
    assert!(
        planned
            .stderr
            .contains("pay (POST /pay) to http://127.0.0.1"),
        "{planned:?}"
    );
    assert!(bank.payments.lock().unwrap().is_empty());

    let drill = async || verdicts(&project.run(&["drill", "pay", "--yes", "--json"]).await);
    project.edit(
        "    drill: { count: { tool: standing, value: result } }\n",
        "",
    );
    assert_eq!(
        drill().await,
        "idempotency untried, reconcile held, rollback untried"
    );
    assert_eq!(bank.payments.lock().unwrap().len(), 1);
    project.edit("POST /pay", "POST /nowhere");
    assert_eq!(drill().await, NONE_TRIED);
    project.edit("[{ cents: 5 }]", "[]");
    assert_eq!(drill().await, NONE_TRIED);
}

#[tokio::test]
async fn the_support_desk_passes() {
    let desk = Desk::open().await;
    let ran = desk
        .project
        .run(&["drill", "refund_order", "--yes", "--json"])
        .await;
    assert_eq!(
        (ran.status, verdicts(&ran)),
        (0, "reconcile held, rollback held".into()),
        "{ran:?}"
    );
    assert_eq!(desk.shop.refunds().unwrap(), []);
}
