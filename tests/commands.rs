//! The commands, as a new user runs them.

use serde_json::json;

use crate::support::{Gateway, Project, verdict};

const NOTE: &str = r#"{"text": "Buy milk", "idempotency_key": "n-1"}"#;

#[tokio::test]
async fn init_gives_a_catalog_that_works_and_never_overwrites() {
    let project = Project::empty();
    assert_eq!(
        (
            project.run(&["init"]).await.status,
            project.run(&["check", "--strict"]).await.status
        ),
        (0, 0)
    );
    assert!(
        project
            .run(&["tools"])
            .await
            .stdout
            .contains("add_note(text, idempotency_key)  write")
    );
    assert!(
        project
            .run(&["call", "add_note", NOTE])
            .await
            .stdout
            .starts_with("succeeded  add_note")
    );
    assert!(
        project
            .run(&["call", "add_note", NOTE])
            .await
            .stdout
            .starts_with("succeeded (replayed)")
    );
    assert_eq!(
        project.json(&["call", "list_notes"]).await["result"],
        "Buy milk\n"
    );

    assert!(
        project
            .run(&["test"])
            .await
            .stdout
            .contains("2 cases, 0 failed")
    );

    std::fs::write(project.path("interlock.yaml"), "edited").unwrap();
    assert_eq!(
        (
            project.run(&["init"]).await.status,
            project.read("interlock.yaml").as_str()
        ),
        (2, "edited")
    );
}

#[tokio::test]
async fn the_ledger_lists_filters_pages_and_tells_a_story_safely() {
    let project = Project::empty();
    project.run(&["init"]).await;
    let written = project
        .json(&["call", "add_note", NOTE, "--tenant", "acme"])
        .await;
    let refused = project
        .run(&["call", "add_note", "{\"text\":\"\u{1b}[2J", "--json"])
        .await;
    assert_eq!(
        (refused.status, verdict(&refused.json()).as_str()),
        (1, "refused arguments_malformed")
    );

    let first_page = project.json(&["calls", "list", "--limit", "1"]).await;
    let second_page = project
        .json(&[
            "calls",
            "list",
            "--cursor",
            first_page["next"].as_str().unwrap(),
        ])
        .await;
    assert_eq!(
        json!([
            first_page["calls"][0]["id"],
            second_page["calls"][0]["id"],
            second_page["next"]
        ]),
        json!([refused.json()["id"], written["id"], null])
    );
    for filter in [["--status", "succeeded"], ["--tenant", "acme"]] {
        assert_eq!(
            project.json(&["calls", "list", filter[0], filter[1]]).await,
            second_page
        );
    }

    std::fs::write(
        project.path("interlock.yaml"),
        project
            .read("interlock.yaml")
            .replace("Add one note", "Reworded"),
    )
    .unwrap();
    let shown = project
        .json(&["calls", "show", written["id"].as_str().unwrap()])
        .await;
    assert_eq!(
        json!([
            shown["story"][0]["event"],
            shown["story"][1]["event"],
            shown["arguments"]["text"]
        ]),
        json!(["sent", "succeeded", "Buy milk"])
    );
    assert!(
        shown["definition"].to_string().contains("Add one note"),
        "a call keeps the contract that it ran under"
    );
    let story = project
        .run(&["calls", "show", refused.json()["id"].as_str().unwrap()])
        .await
        .stdout;
    assert!(story.contains(r"\u{1b}[2J"), "{story}");
    assert_eq!(project.run(&["calls", "show", "nothing"]).await.status, 2);
}

#[tokio::test]
async fn check_and_tools_need_no_run_and_no_environment_but_serve_does() {
    let project = Project::with_catalog(
        "version: 1\nstore: ${UNSET_STORE}\ntools:\n  plan: { effect: read, description: P., input: {} }",
    );
    assert_eq!(project.run(&["check"]).await.status, 0);
    assert_eq!(project.json(&["tools"]).await["tools"][0]["name"], "plan");
    let served = project.run(&["serve", "--stdio"]).await;
    assert!(
        served.status == 2
            && served.stderr.contains("UNSET_STORE is not set")
            && served.stderr.contains("`plan` has no `run`"),
        "{served:?}"
    );
}

#[tokio::test]
async fn the_demo_shows_the_shops_true_counts_on_one_screen() {
    let project = Project::empty();
    let shown = project.run(&["demo"]).await;
    assert!(shown.status == 0 && shown.stderr.is_empty(), "{shown:?}");
    assert!(
        shown.stdout.lines().count() <= 40
            && shown.stdout.lines().all(|line| line.chars().count() <= 110),
        "{}",
        shown.stdout
    );
    assert!(
        include_str!("../README.md").contains(&shown.stdout),
        "the README shows another run:\n{}",
        shown.stdout
    );

    let served =
        Gateway::start(project.command(&["demo", "--serve", "--listen", "127.0.0.1:0"])).await;
    assert_eq!(
        served
            .call_with(
                &[("Interlock-Run", "1")],
                "support",
                "lookup_order",
                r#"{"order_id":"A1002"}"#
            )
            .await["result"]["total_cents"],
        4200
    );
    served.stop().await;
}

#[test]
fn every_error_code_is_documented() {
    for code in interlock_engine::code::ALL {
        assert!(
            include_str!("../docs/errors.md").contains(&format!("| `{code}` |")),
            "{code}"
        );
    }
}
