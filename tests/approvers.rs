//! Who may approve a call, and how many must.

use serde_json::json;

use crate::support::{Team, verdict};

const TOOLS: &str = "  pay:
    <<: *write
    input: { type: object }
    idempotency: { identity: all }
    approval: { when: 'true', by: [finance], count: 2 }
    rollback: { tool: echo }
    run: { plugin: web, http: POST /pay }
  charge: { <<: *write, rollback: { tool: pay }, run: { plugin: web, http: POST /charge } }
  plain: { <<: *write, approval: always, run: { plugin: web, http: POST /plain } }
  leave: { <<: *write, approval: { by: subject }, run: { plugin: web, http: POST /leave } }";

#[tokio::test]
async fn a_call_that_needs_two_of_finance_runs_for_nobody_else() {
    let team = Team::start(TOOLS).await;
    let id = team.id_of("bot", "pay", "{}").await;
    for (who, status) in [("olga", 403), ("omar", 403), ("dana", 200), ("dana", 409)] {
        assert_eq!(team.act(who, &id, "approve").await.status, status, "{who}");
    }
    let mut on_store = team.project.command(&["calls", "approve", &id]);
    let on_store = crate::support::Ran::of(on_store.env("USER", "eli")).await;
    assert!(
        on_store.status == 2 && on_store.stderr.contains("claimed name"),
        "{on_store:?}"
    );
    let confirm = format!("POST /v1/agents/default/calls/{id}/confirm");
    assert_eq!(team.send("bot", &confirm, "").await.status, 403);

    for (number, own) in ["dana-calling", "web-app@Dana"].iter().enumerate() {
        let own = team
            .id_of(own, "pay", &format!(r#"{{"n":{number}}}"#))
            .await;
        assert_eq!(team.act("eli", &own, "approve").await.status, 200);
        assert!(
            team.act("dana", &own, "approve")
                .await
                .text
                .contains("made for you")
        );
    }
    let call = team
        .send("eli", &format!("GET /v1/admin/calls/{id}"), "")
        .await
        .json();
    assert_eq!(verdict(&call), "pending approval_required");
    assert_eq!(
        call["approval"]["needs"],
        json!([{ "by": ["finance"], "count": 2 }])
    );
    assert_eq!(call["approval"]["approved_by"], json!(["dana"]));
    assert!(
        !team
            .send("eli", "GET /v1/admin/events", "")
            .await
            .text
            .contains("call.decided")
    );

    assert_eq!(
        verdict(&team.act("olga", &id, "deny").await.json()),
        "refused approval_denied"
    );
    assert_eq!(team.act("eli", &id, "approve").await.status, 409);
    assert!(team.backend.seen().is_empty());
}

#[tokio::test]
async fn two_who_approve_at_one_moment_run_it_once_and_only_their_group_undoes_it() {
    let team = Team::start(TOOLS).await;
    let mut id = String::new();
    for round in 1..=8 {
        id = team
            .id_of("bot", "pay", &format!(r#"{{"n":{round}}}"#))
            .await;
        let (one, other) = tokio::join!(
            team.act("dana", &id, "approve"),
            team.act("eli", &id, "approve")
        );
        assert_eq!((one.status, other.status), (200, 200));
        assert_eq!(verdict(&team.end_of("bot", &id).await), "succeeded");
        assert_eq!(team.backend.seen().len(), round);
    }
    for action in ["release", "rollback"] {
        assert_eq!(team.act("olga", &id, action).await.status, 403);
        assert_eq!(team.project.run(&["calls", action, &id]).await.status, 2);
        assert_eq!(team.act("dana", &id, action).await.status, 200);
    }
    // Its compensation is a payment, which waits for nobody.
    let charge = team.id_of("bot", "charge", "{}").await;
    assert_eq!(team.act("olga", &charge, "rollback").await.status, 403);
}

#[tokio::test]
async fn an_approval_does_not_outlive_a_contract_that_asks_for_more() {
    let team = Team::start(TOOLS).await;
    let id = team.id_of("bot", "plain", "{}").await;
    team.project
        .edit("approval: always", "approval: { by: finance }");
    assert_eq!(
        team.send("olga", "POST /v1/admin/reload", "").await.status,
        200
    );
    team.act("olga", &id, "approve").await;
    assert_eq!(
        verdict(&team.end_of("bot", &id).await),
        "refused approval_expired"
    );
}

#[tokio::test]
async fn only_its_own_user_confirms_a_call() {
    let team = Team::start(TOOLS).await;
    let answer = team.call("web-app@ann", "leave", "{}").await;
    assert_eq!(answer["error"]["details"]["by"], "subject");
    let id = answer["id"].as_str().unwrap();
    let confirm = format!("POST /v1/agents/default/calls/{id}/confirm");
    for who in ["web-app@bob", "web-app", "bot", "platform@ann"] {
        assert_eq!(team.send(who, &confirm, "").await.status, 404, "{who}");
    }
    assert_eq!(team.act("dana", id, "approve").await.status, 403);
    assert!(team.backend.seen().is_empty());
    assert_eq!(team.send("web-app@ann", &confirm, "").await.status, 200);
    assert_eq!(verdict(&team.end_of("web-app@ann", id).await), "succeeded");
}

#[tokio::test]
async fn a_decision_on_the_store_says_that_its_name_is_only_claimed() {
    let team = Team::start(TOOLS).await;
    let id = team.id_of("web-app@ann", "plain", "{}").await;
    crate::support::Ran::of(
        team.project
            .command(&["calls", "deny", &id])
            .env("USER", "x"),
    )
    .await;
    let shown = team.project.run(&["calls", "show", &id]).await.stdout;
    assert!(
        shown.contains("by x (on the store, under a claimed name)") && shown.contains("ann"),
        "{shown}"
    );
    assert!(
        team.project
            .run(&["calls", "list"])
            .await
            .stdout
            .contains(" ann ")
    );
}

#[tokio::test]
async fn the_lock_notes_an_approval_that_more_people_can_give() {
    let team = Team::start(TOOLS).await;
    team.project.run(&["lock"]).await;
    for (from, to, is_looser) in [
        ("count: 2", "count: 1", true),
        ("count: 2", "count: 3", false),
        ("by: [finance]", "by: [finance, oncall]", true),
        ("by: subject", "by: oncall", true),
    ] {
        let original = team.project.read("interlock.yaml");
        team.project.edit(from, to);
        let findings = team.project.run(&["check", "--json"]).await.stdout;
        assert_eq!(findings.contains("rule_loosened"), is_looser, "{to}");
        assert_eq!(findings.contains("nobody_can_approve"), to == "count: 3");
        team.project.write("interlock.yaml", &original);
    }
}
