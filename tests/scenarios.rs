//! `test`, `docs`, and the other commands that work from a catalog alone.

use crate::support::{Backend, Project, in_repository};

#[tokio::test]
async fn the_support_desk_passes_its_scenarios_and_the_strict_check() {
    let (project, catalog) = (
        Project::empty(),
        in_repository("examples/support-desk/interlock.yaml"),
    );
    let ran = project.run(&["-c", &catalog, "test"]).await;
    assert!(
        ran.status == 0 && ran.stdout.matches("ok  ").count() >= 21,
        "{}{}",
        ran.stdout,
        ran.stderr
    );
    assert_eq!(
        project
            .run(&["-c", &catalog, "check", "--strict"])
            .await
            .status,
        0
    );
}

#[tokio::test]
async fn a_wrong_answer_or_effect_fails_its_case_and_no_backend_is_touched_unless_asked() {
    let backend = Backend::start().await;
    let project = Project::with_catalog(&backend.catalog(""));
    project.write(
        "scenarios/a.yaml",
        "version: 1
cases:
  - { name: <answer>, replies: { echo: { fault: timeout } }, steps: [{ call: echo }] }
  - { name: effect, replies: { echo: { result: 1 } }, steps: [{ call: echo }, { call: echo }], effects: { echo: 1 } }
  - { name: unscripted, steps: [{ call: echo, arguments: { a: 1 }, expect: { result: { a: 1 } } }] }",
    );
    let ran = project.run(&["test", "--junit", "out.xml"]).await;
    for part in [
        r#"a.yaml:3: status should be "succeeded", and is "unknown""#,
        "and has 2",
        "has no reply",
    ] {
        assert!(
            ran.status == 1 && ran.stdout.contains(part),
            "{}",
            ran.stdout
        );
    }
    assert!(
        project
            .read("out.xml")
            .contains(r#"tests="3" failures="3""#)
            && project.read("out.xml").contains("&lt;answer")
    );
    assert!(backend.seen().is_empty());
    let live = project.json(&["test", "--live"]).await;
    assert!(
        live["cases"][2]["passed"] == true
            && backend.seen().len() == 1
            && !project.path(".interlock").exists()
    );
}

#[tokio::test]
async fn docs_need_no_run_and_notice_when_they_are_stale() {
    let project = Project::with_catalog(
        "version: 1\ntools:\n  plan_trip: { effect: read, description: 'A | <b>', input: { properties: { to: { type: string } } } }",
    );
    let stale = async || {
        project
            .run(&["docs", "-o", "specs", "--check"])
            .await
            .status
    };
    assert_eq!(
        [
            stale().await,
            project.run(&["docs", "-o", "specs"]).await.status,
            stale().await
        ],
        [1, 0, 0]
    );
    let page = project.read("specs/tool-contracts.md");
    assert!(
        page.contains("| to | string | no |")
            && !page.contains("<b>")
            && project.read("specs/use-case.md").contains("plan_trip"),
        "{page}"
    );
    project.edit("to:", "from:");
    assert_eq!(stale().await, 1);
}

#[tokio::test]
async fn findings_come_as_sarif_and_the_shell_and_the_editor_are_served() {
    let project = Project::with_catalog(
        "version: 1\ntools:\n  plan_trip: { effect: read, description: P., input: {} }",
    );
    let ran = project
        .run(&["check", "--strict", "--format", "sarif"])
        .await;
    let result = &ran.json()["runs"][0]["results"][0];
    assert!(ran.status == 1 && result["ruleId"] == "description_sections");
    assert_eq!(
        result["locations"][0]["physicalLocation"]["region"]["startLine"],
        3
    );
    assert!(
        project
            .run(&["completions", "bash"])
            .await
            .stdout
            .contains("--allow-breaking")
    );
    assert!(project.run(&["schema"]).await.json()["properties"]["tools"].is_object());
}
