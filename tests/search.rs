//! Finding calls by a value, a subject, an agent and a time.

use futures_util::future::join_all;

use crate::support::{Postgres, Team};

const TOOLS: &str = "  pay: { <<: *write, sensitive: [card], run: { plugin: web, http: POST /pay } }
  look: { effect: read, description: L., input: { type: object }, run: { plugin: web, http: POST /look } }";

async fn finds_calls(store: &str) {
    let team = Team::start(&format!("{TOOLS}\nstore: '{store}'")).await;
    let arguments =
        r#"{"order":"A-17","lines":[{"sku":4711}],"card":"4242","note":"later secret"}"#;
    let first = team.call("web-app@ann", "pay", arguments).await["id"].clone();
    // Enough to fill several blocks of the index.
    for batch in 0..12 {
        let arguments =
            Vec::from_iter((0..50).map(|n| format!(r#"{{"order":"B-{}"}}"#, 50 * batch + n)));
        join_all(
            arguments
                .iter()
                .map(|arguments| team.call("bot", "look", arguments)),
        )
        .await;
    }
    tokio::time::sleep(std::time::Duration::from_millis(5)).await;
    let last = team.call("bot", "pay", r#"{"order":"a-17"}"#).await["id"].clone();
    let list = async |query: &str| {
        team.send("olga", &format!("GET /v1/admin/calls?{query}"), "")
            .await
            .json()
    };
    let ids = async |query: &str| {
        let page = list(query).await;
        Vec::from_iter(
            page["calls"]
                .as_array()
                .unwrap()
                .iter()
                .map(|call| call["id"].clone()),
        )
    };
    let time = list("limit=1&tool=pay").await["calls"][0]["created_at"]
        .as_str()
        .unwrap()
        .to_owned();
    for (query, expected) in [
        ("q=A-17".to_owned(), vec![&last, &first]),
        (
            format!("q=A-17&cursor={}", last.as_str().unwrap()),
            vec![&first],
        ),
        ("q=4711&agent=default&since=1h".into(), vec![&first]),
        ("subject=ann".into(), vec![&first]),
        ("q=later+secret".into(), vec![&first]),
        (format!("since={time}"), vec![&last]),
        (format!("until={time}&tool=pay"), vec![&first]),
        ("q=4242".into(), vec![]),
        ("q=%5Bmasked%5D".into(), vec![]),
        ("q=A-1".into(), vec![]),
        ("q=%25'--".into(), vec![]),
        ("agent=other".into(), vec![]),
        ("until=2020-01-01".into(), vec![]),
    ] {
        assert_eq!(Vec::from_iter(&ids(&query).await), expected, "{query}");
    }
    assert_eq!(ids("q=B-300").await.len(), 1);
    assert_eq!(ids("subject=bot&limit=1000").await.len(), 601);
    assert_eq!(list("since=yesterday").await["status"], 400);
    let exported = team
        .project
        .run(&["calls", "export", "-q", "a-17", "--subject", "ann"])
        .await;
    assert_eq!(exported.stdout.lines().count(), 1);

    team.project.edit("[card]", "[card, note]");
    team.send("olga", "POST /v1/admin/reload", "").await;
    assert!(ids("q=later+secret").await.is_empty());
}

#[tokio::test]
async fn on_sqlite() {
    finds_calls("ledger.db").await;
}

#[tokio::test]
async fn on_postgres() {
    let database = Postgres::start();
    finds_calls(&database.url).await;
}
