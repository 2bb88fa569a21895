//! The admin routes, and the `calls` and `runs` commands.

use serde_json::{Value, json};

use crate::support::{Backend, Project, verdict};
use crate::support_desk::Desk;

fn refund(order: &str, cents: u32) -> String {
    json!({ "order_id": order, "amount_cents": cents, "idempotency_key": format!("{order}-{cents}") })
        .to_string()
}

fn id_of(answer: &Value) -> &str {
    answer["id"].as_str().unwrap()
}

#[tokio::test]
async fn admin_routes_need_the_operators_token_which_only_its_owner_can_read() {
    use std::os::unix::fs::PermissionsExt;
    let desk = Desk::open().await;
    let pending = desk.refund_as("acme", &refund("A1001", 12500)).await;
    let token = desk.project.read(".interlock/ledger.db.token");
    assert_eq!(
        desk.project
            .path(".interlock/ledger.db.token")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o600
    );
    assert!(!desk.gateway.log().contains(token.trim()));

    let call = format!("/v1/admin/calls/{}", id_of(&pending));
    let actions = ["approve", "deny", "resolve", "release", "rollback"]
        .map(|action| format!("POST {call}/{action}"));
    let others = [
        "GET /v1/admin/calls",
        "GET /v1/admin/runs/1",
        "POST /v1/admin/runs/1/rollback",
        "POST /v1/admin/runs/1/resume",
        &format!("GET {call}"),
    ]
    .map(String::from);
    for route in actions.iter().chain(&others) {
        for credential in [
            &[][..],
            &[("Authorization", "Bearer wrong")],
            &[("Authorization", "Bearer ")],
        ] {
            assert_eq!(
                desk.gateway.send(route, credential, "").await.status,
                401,
                "{route}"
            );
        }
    }
    let bearer = format!("Bearer {}", token.trim());
    let admin = async |route: &str, body: &str| {
        desk.gateway
            .send(route, &[("Authorization", &bearer)], body)
            .await
    };
    assert_eq!(
        admin(
            "GET /v1/admin/calls?status=pending&tenant=acme&tool=&run=",
            ""
        )
        .await
        .json()["calls"][0]["id"],
        pending["id"]
    );
    let refusals = [
        (&actions[2], "{}", 400),
        (&actions[2], r#"{"happened":true}"#, 409),
        (&actions[3], "", 409),
        (&actions[4], "", 409),
        (&"POST /v1/admin/calls/none/deny".into(), "", 404),
    ];
    for (route, body, status) in refusals {
        assert_eq!(admin(route, body).await.status, status, "{route}");
    }
    assert_eq!(
        (
            desk.rows(),
            admin(&actions[0], r#"{"reason":"fine"}"#).await.status,
            admin(&actions[0], "").await.status
        ),
        (0, 200, 409)
    );

    let result = format!("GET /v1/agents/support/calls/{}?wait=60s", id_of(&pending));
    assert_eq!(
        desk.gateway
            .send(&result, &[("Interlock-Tenant", "acme")], "")
            .await
            .json()["result"]["amount_cents"],
        12500
    );
    assert_eq!(
        (
            desk.gateway.send(&result, &[], "").await.status,
            desk.rows()
        ),
        (404, 1)
    );
}

#[tokio::test]
async fn an_approval_does_not_follow_a_tool_to_another_address() {
    let (first, second) = (Backend::start().await, Backend::start().await);
    let catalog = first
        .catalog(
            "  gated: { <<: *write, approval: always, run: { plugin: web, http: POST /echo } }",
        )
        .replace(&first.url, "${WEB}");
    let project = Project::with_catalog(&catalog).with_env("WEB", &first.url);
    let pending = project.json(&["call", "gated"]).await;
    assert_eq!(
        verdict(&project.json(&["calls", "approve", id_of(&pending)]).await),
        "pending still_running",
        "the command sends nothing itself"
    );

    let gateway = project.with_env("WEB", &second.url);
    let answer = gateway
        .serve()
        .await
        .send(
            &format!("GET /v1/agents/default/calls/{}?wait=60s", id_of(&pending)),
            &[],
            "",
        )
        .await
        .json();
    assert_eq!(
        (
            verdict(&answer).as_str(),
            first.seen().len(),
            second.seen().len()
        ),
        ("refused approval_expired", 0, 0)
    );
}

#[tokio::test]
async fn an_approval_holds_however_the_catalog_was_named() {
    let project = Project::empty();
    project.run(&["init"]).await;
    std::fs::write(
        project.path("interlock.yaml"),
        project
            .read("interlock.yaml")
            .replace("approval: never", "approval: always"),
    )
    .unwrap();
    let gateway = project.serve().await;
    let pending = project
        .json(&[
            "-c",
            ".interlock/../interlock.yaml",
            "call",
            "add_note",
            r#"{"text":"a","idempotency_key":"k"}"#,
        ])
        .await;
    project.run(&["calls", "approve", id_of(&pending)]).await;
    let answer = gateway
        .send(
            &format!("GET /v1/agents/default/calls/{}?wait=60s", id_of(&pending)),
            &[],
            "",
        )
        .await
        .json();
    assert_eq!(
        (
            verdict(&answer).as_str(),
            project.read("notes.txt").as_str()
        ),
        ("succeeded", "a\n")
    );
}

#[tokio::test]
async fn the_command_decides_on_the_store_and_on_a_server_and_tells_who_did() {
    let backend = Backend::start().await;
    let tools =
        "  lost: { <<: *write, idempotency: { identity: all }, run: { plugin: web, http: POST /half } }
  gated: { <<: *write, approval: always, run: { plugin: web, http: POST /echo } }";
    let project = Project::with_catalog(&backend.catalog(tools))
        .with_env("INTERLOCK_OPERATOR_TOKEN", "chosen")
        .with_env("USER", "oncall");
    let gateway = project.serve().await;
    for (place, by) in [
        (
            vec![],
            "by oncall (on the store, under a claimed name): seen",
        ),
        (vec!["--url", &gateway.url], "by operator: seen"),
    ] {
        let command =
            async |words: &[&str]| project.run(&[&["calls"], words, &place].concat()).await;
        let (lost, gated) = (
            gateway.call("default", "lost", "{}").await,
            gateway
                .call("default", "gated", &json!({ "by": by }).to_string())
                .await,
        );
        assert_eq!(verdict(&lost), "unknown outcome_unknown");
        assert!(
            command(&[
                "resolve",
                id_of(&lost),
                "--happened",
                "--result",
                "10.10",
                "--reason",
                "seen"
            ])
            .await
            .stdout
            .contains("\n  10.10\n")
        );
        assert_eq!(
            (
                command(&["release", id_of(&lost)]).await.status,
                command(&["deny", id_of(&gated), "--reason", "no"])
                    .await
                    .status
            ),
            (0, 0)
        );
        let story = command(&["show", id_of(&lost)]).await.stdout;
        assert!(
            ["sent", "lost", "resolved_as_happened", by, "released"]
                .iter()
                .all(|told| story.contains(told)),
            "{story}"
        );
        let irreversible = command(&["rollback", id_of(&lost)]).await;
        assert!(
            irreversible.status == 2 && irreversible.stderr.contains("lost is irreversible"),
            "{irreversible:?}"
        );
    }
    assert!(!project.path(".interlock/ledger.db.token").exists());
}

#[tokio::test]
async fn the_support_desk_from_its_rule_to_a_rolled_back_run() {
    let desk = Desk::open().await;
    let call = async |tool: &str, text: &str| {
        verdict(
            &desk
                .gateway
                .call_with(&[("Interlock-Run", "ticket 7")], "support", tool, text)
                .await,
        )
    };
    let finish = async |message: &str| {
        desk.gateway
            .send(
                "POST /v1/agents/support/runs/ticket%207/finish",
                &[],
                json!({ "message": message }).to_string(),
            )
            .await
            .json()
    };
    assert_eq!(
        [
            call("refund_order", &refund("A1008", 100)).await,
            call("refund_order", &refund("A1009", 2501)).await
        ],
        ["refused check_failed"; 2]
    );
    for claim in ["RESOLVED: refunded", "REFUND_PROPOSED: asked"] {
        assert_eq!(finish(claim).await["error"]["code"], "outcome_unsupported");
    }
    desk.shop.lose_next_reply();
    assert_eq!(
        [
            call("refund_order", &refund("A1007", 9900)).await,
            call("refund_order", &refund("A1009", 2500)).await
        ],
        ["succeeded"; 2]
    );
    assert_eq!(
        (finish("RESOLVED: refunded").await, desk.rows()),
        (json!({ "accepted": true, "outcome": "RESOLVED" }), 2)
    );

    let undone = desk
        .project
        .run(&["runs", "rollback", "ticket 7", "--reason", "a mistake"])
        .await;
    assert!(
        undone.status == 0 && undone.stdout.starts_with("Rolled back 2 calls.") && desk.rows() == 0,
        "{undone:?}"
    );
    let timeline = desk.project.run(&["runs", "show", "ticket 7"]).await.stdout;
    let order = [
        "closed RESOLVED, 4 calls made",
        "check_failed",
        "finish_refused",
        "rolled_back",
        "finished",
        "a mistake",
        "cancel_refund",
    ]
    .map(|told| timeline.find(told));
    assert!(
        order[0].is_some() && order[..6].is_sorted() && order[6] > order[4],
        "{timeline}"
    );
    assert_eq!(
        desk.project
            .run(&["runs", "show", "ticket 7", "--tenant", "other"])
            .await
            .status,
        2
    );
}
