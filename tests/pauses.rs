//! The stop button.

use std::cell::Cell;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::sleep;

use crate::support::{Postgres, Team, eventually, verdict};

const TOOLS: &str = "  keyed: { <<: *write, input: { required: [key] }, idempotency: { key: key }, rollback: { tool: echo }, run: { plugin: web, http: POST /keyed } }
  gated: { <<: *write, approval: always, run: { plugin: web, http: POST /gated } }
  look: { effect: read, description: L., input: { type: object }, run: { plugin: web, http: POST /look } }
  flaky:
    <<: *write
    errors: { down: { http_status: 502 } }
    retry: { errors: [down], max_attempts: 2, backoff: 3s }
    run: { plugin: web, http: POST /flaky }";
/// The bound that is promised. No test waits for anything to be done within it.
const TAKES_EFFECT: Duration = Duration::from_secs(1);

async fn pause(team: &Team, scope: &str) -> String {
    let made = team
        .send(
            "olga",
            "POST /v1/admin/pauses",
            &format!(r#"{{{scope}"reason":"A bad day"}}"#),
        )
        .await;
    made.json()["id"].as_str().unwrap().into()
}

async fn lift(team: &Team, id: &str) {
    assert_eq!(
        team.send("olga", &format!("DELETE /v1/admin/pauses/{id}"), "")
            .await
            .status,
        200
    );
}

#[tokio::test]
async fn a_pause_stops_what_it_names_and_lets_replays_and_rollbacks_go_on() {
    let team = Team::start(TOOLS).await;
    let earlier = team.id_of("bot", "keyed", r#"{"key":"a"}"#).await;
    let id = pause(&team, r#""tenant":"acme","#).await;
    for (who, tool, key, expected) in [
        ("bot", "keyed", "b", "refused paused"),
        ("bot", "gated", "b", "refused paused"),
        ("bot", "keyed", "a", "succeeded replayed"),
        ("bot", "look", "b", "succeeded"),
        ("globex-bot", "keyed", "b", "succeeded"),
    ] {
        assert_eq!(
            verdict(&team.call(who, tool, &format!(r#"{{"key":"{key}"}}"#)).await),
            expected
        );
    }
    assert_eq!(
        team.act("olga", &earlier, "rollback").await.json()["status"],
        "rolled_back"
    );
    lift(&team, &id).await;
    assert_eq!(
        verdict(&team.call("bot", "keyed", r#"{"key":"b"}"#).await),
        "succeeded"
    );

    let made = team
        .project
        .json(&["pause", "--tool", "look", "--reads", "--reason", "It leaks"])
        .await;
    sleep(TAKES_EFFECT).await;
    eventually(async || verdict(&team.call("bot", "look", "{}").await) == "refused paused").await;
    assert!(
        team.project
            .run(&["pauses"])
            .await
            .stdout
            .contains("It leaks")
    );
    assert_eq!(
        team.project
            .run(&["unpause", made["id"].as_str().unwrap()])
            .await
            .status,
        0
    );
    assert_eq!(team.project.run(&["pauses"]).await.stdout, "No pauses.\n");

    for body in [
        r#"{"tool":"keyd","reason":"r"}"#,
        r#"{"tool":"look","reason":"r"}"#,
        r#"{"agent":"x","reason":"r"}"#,
        r#"{"tenant":"","reason":"r"}"#,
        "{}",
    ] {
        assert_eq!(
            team.send("olga", "POST /v1/admin/pauses", body)
                .await
                .status,
            400,
            "{body}"
        );
    }
}

#[tokio::test]
async fn a_retry_waits_for_the_pause_to_be_lifted() {
    let team = Team::start(TOOLS).await;
    let pausing = async {
        eventually(async || team.backend.seen().len() == 1).await;
        pause(&team, "").await
    };
    let (answer, id) = tokio::join!(team.call("bot", "flaky", "{}"), pausing);
    assert_eq!(verdict(&answer), "running still_running");
    sleep(TAKES_EFFECT).await;
    assert_eq!(team.backend.seen().len(), 1);
    lift(&team, &id).await;
    assert_eq!(
        verdict(&team.end_of("bot", answer["id"].as_str().unwrap()).await),
        "succeeded"
    );
}

#[tokio::test]
async fn under_load_two_gateways_stop_also_after_a_restart_and_lose_no_approval() {
    let database = Postgres::start();
    let mut team = Team::start(&format!("{TOOLS}\nstore: '{}'", database.url)).await;
    let other = team.project.serve().await;
    let mut approved = Vec::new();
    for number in 0..20 {
        approved.push(
            team.id_of("bot", "gated", &format!(r#"{{"n":{number}}}"#))
                .await,
        );
    }
    let is_paused = Cell::new(false);
    let next_key = Cell::new(0);
    let write = async |gateway: &crate::support::Gateway| {
        let arguments = format!(r#"{{"key":"{}"}}"#, next_key.replace(next_key.get() + 1));
        verdict(
            &gateway
                .call_with(
                    &[("Authorization", "Bearer bot")],
                    "default",
                    "keyed",
                    &arguments,
                )
                .await,
        )
    };
    let ran = Cell::new(0);
    let load = join_all(
        [&team.gateway, &other]
            .repeat(8)
            .into_iter()
            .map(async |gateway| {
                loop {
                    let must_be_stopped = is_paused.get();
                    let answer = write(gateway).await;
                    ran.set(ran.get() + usize::from(answer == "succeeded"));
                    if must_be_stopped {
                        return assert_eq!(answer, "refused paused");
                    }
                }
            }),
    );
    let pausing = async {
        eventually(async || team.backend.seen().len() > 100).await;
        let id = pause(&team, "").await;
        sleep(TAKES_EFFECT).await;
        is_paused.set(true);
        id
    };
    let (_, id) = tokio::join!(load, pausing);
    join_all(
        approved
            .iter()
            .map(|call| team.act("dana", call, "approve")),
    )
    .await;
    std::mem::replace(&mut team.gateway, team.project.serve().await)
        .stop()
        .await;
    assert_eq!(write(&team.gateway).await, "refused paused");
    sleep(TAKES_EFFECT).await;
    assert_eq!(team.backend.seen().len(), ran.get());

    lift(&team, &id).await;
    for call in &approved {
        assert_eq!(verdict(&team.end_of("bot", call).await), "succeeded");
    }
    assert_eq!(team.backend.seen().len(), ran.get() + approved.len());
}
