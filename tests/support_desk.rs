//! The support desk, with the shop's own rows as the judge.

use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::future::join_all;
use interlock_support_desk::{CATALOG, Refund, Shop};
use serde_json::json;

use crate::support::{Gateway, Project, verdict};

const REFUND: &str = r#"{"order_id":"A1002","idempotency_key":"r-1","reason":"bent \"badly\" 😀","amount_cents":4200}"#;

static RUNS: AtomicUsize = AtomicUsize::new(0);

pub struct Desk {
    pub project: Project,
    pub shop: Shop,
    pub gateway: Gateway,
}

impl Desk {
    pub async fn open() -> Desk {
        let project = Project::with_catalog(CATALOG);
        let shop = Shop::open(&project.path("shop.db")).unwrap();
        let project = project.with_env("SHOP_URL", &shop.listen("127.0.0.1:0").await.unwrap());
        Desk {
            gateway: project.serve().await,
            project,
            shop,
        }
    }

    /// Makes a refund in a run of its own.
    pub async fn refund_as(&self, tenant: &str, text: &str) -> serde_json::Value {
        let run = RUNS.fetch_add(1, Ordering::SeqCst).to_string();
        let headers = [("Interlock-Tenant", tenant), ("Interlock-Run", &run)];
        self.gateway
            .call_with(&headers, "support", "refund_order", text)
            .await
    }

    async fn refund(&self, text: &str) -> String {
        verdict(&self.refund_as("default", text).await)
    }

    pub fn rows(&self) -> usize {
        self.shop.refunds().unwrap().len()
    }
}

#[tokio::test]
async fn a_refund_cut_at_any_character_gives_no_row_and_a_whole_one_gives_one() {
    let desk = Desk::open().await;
    for (cut, _) in REFUND.char_indices() {
        assert_eq!(
            desk.refund(&REFUND[..cut]).await,
            "refused arguments_truncated",
            "{}",
            &REFUND[..cut]
        );
    }
    assert_eq!(desk.rows(), 0);
    assert_eq!(desk.refund(REFUND).await, "succeeded");
    assert_eq!(
        desk.shop.refunds().unwrap(),
        [Refund {
            tenant: "default".into(),
            order: "A1002".into(),
            cents: 4200
        }]
    );
}

#[tokio::test]
async fn the_thirtieth_day_is_the_last_whatever_the_model_has_looked_up() {
    let desk = Desk::open().await;
    for (order, expected) in [
        ("A1008", "refused check_failed"),
        ("A1004", "refused check_failed"),
        ("A9999", "refused fact_unavailable"),
        ("A1007", "succeeded"),
    ] {
        let text = REFUND.replace("A1002", order).replace("r-1", order);
        assert_eq!(desk.refund(&text).await, expected, "{order}");
    }
    assert_eq!(desk.rows(), 1);
}

#[tokio::test]
async fn a_missing_or_blank_key_is_refused() {
    let desk = Desk::open().await;
    for text in [
        REFUND.replace(r#""idempotency_key":"r-1","#, ""),
        REFUND.replace("r-1", ""),
        REFUND.replace("r-1", "  "),
    ] {
        assert_eq!(desk.refund(&text).await, "refused idempotency_key_required");
    }
    assert_eq!(desk.rows(), 0);
}

#[tokio::test]
async fn repeats_replay_and_another_amount_conflicts_also_after_a_kill() {
    let mut desk = Desk::open().await;
    assert_eq!(desk.refund(REFUND).await, "succeeded");
    for key in ["r-2", "r-3"] {
        assert_eq!(desk.refund(REFUND).await, "succeeded replayed");
        assert_eq!(
            desk.refund(&REFUND.replace("r-1", key).replace("bent", "broken"))
                .await,
            "succeeded replayed"
        );
        assert_eq!(
            desk.refund(&REFUND.replace("r-1", "r-9").replace("4200", "1000"))
                .await,
            "refused idempotency_conflict"
        );
        desk.gateway.process.kill().await.unwrap();
        desk.gateway = desk.project.serve().await;
    }
    assert_eq!(desk.rows(), 1);
}

#[tokio::test]
async fn sixteen_twins_at_once_give_one_row() {
    let desk = Desk::open().await;
    let twins: Vec<_> = (0..16)
        .map(|twin| REFUND.replace("r-1", &format!("r-{}", twin % 4)))
        .collect();
    let mut verdicts = join_all(twins.iter().map(|text| desk.refund(text))).await;
    verdicts.sort();
    assert_eq!(
        verdicts,
        [vec!["succeeded"], vec!["succeeded replayed"; 15]].concat()
    );
    assert_eq!(desk.rows(), 1);
}

#[tokio::test]
async fn the_tenant_is_bound_and_the_model_can_neither_see_nor_set_it() {
    let desk = Desk::open().await;
    let listed = desk
        .gateway
        .send("GET /v1/agents/support/tools", &[], "")
        .await;
    assert!(!listed.text.contains("tenant"), "{}", listed.text);
    assert_eq!(
        desk.refund(&REFUND.replace('{', r#"{"tenant_id":"globex","#))
            .await,
        "refused arguments_invalid"
    );
    for tenant in ["acme", "globex"] {
        let answer = desk.refund_as(tenant, REFUND).await;
        assert_eq!(verdict(&answer), "succeeded");
        assert!(!answer.to_string().contains(tenant));
    }
    assert_eq!(
        desk.shop
            .refunds()
            .unwrap()
            .into_iter()
            .map(|refund| refund.tenant)
            .collect::<Vec<_>>(),
        ["acme", "globex"]
    );
}

#[tokio::test]
async fn the_read_only_flags_are_right() {
    let desk = Desk::open().await;
    let listed = desk
        .gateway
        .send("GET /v1/agents/support/tools", &[], "")
        .await
        .json();
    let flags: Vec<_> = listed["tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| json!([tool["name"], tool["annotations"]["readOnlyHint"]]))
        .collect();
    assert_eq!(
        json!(flags),
        json!([
            ["lookup_order", true],
            ["check_refund", true],
            ["refund_order", false],
            ["search_articles", true],
            ["send_email", false],
            ["get_result", true],
            ["finish_run", false]
        ])
    );
    assert_eq!(desk.project.json(&["tools"]).await, listed);
}

#[tokio::test]
async fn reads_give_structured_results_and_failures() {
    let desk = Desk::open().await;
    let read = async |tool, arguments: serde_json::Value| {
        desk.gateway
            .call_with(
                &[("Interlock-Run", "reads")],
                "support",
                tool,
                &arguments.to_string(),
            )
            .await
    };
    assert_eq!(
        verdict(&read("lookup_order", json!({ "order_id": "../refunds" })).await),
        "failed order_not_found"
    );
    assert_eq!(
        read("search_articles", json!({ "query": "gift wrap" })).await["result"],
        json!({ "articles": [] })
    );
    assert_eq!(
        read("search_articles", json!({ "query": "my item is damaged" })).await["result"]["articles"]
            [0]["article_id"],
        "H4"
    );
    for (order, reason) in [
        ("A1007", None),
        ("A1008", Some("outside_refund_window")),
        ("A1004", Some("order_cancelled")),
        ("A1006", Some("not_delivered")),
    ] {
        let result = &read("check_refund", json!({ "order_id": order })).await["result"];
        assert_eq!(
            (&result["eligible"], &result["reason"]),
            (&json!(reason.is_none()), &json!(reason)),
            "{order}"
        );
    }
}
