//! The alert rules, with Prometheus's own tool.

use crate::support::peers::installed;
use crate::support::{Backend, Project, Ran, in_repository};

const CASES: &str = r#"
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - { series: 'interlock_calls_waiting{status="unknown"}', values: 0 3+0x30 }
    alert_rule_test:
      - { eval_time: 10m, alertname: InterlockUnknownOutcomes, exp_alerts: [] }
      - eval_time: 20m
        alertname: InterlockUnknownOutcomes
        exp_alerts:
          - exp_labels: { severity: ticket }
            exp_annotations: { summary: "3 writes may or may not have run, and wait for a person." }
"#;

#[tokio::test]
async fn promtool_accepts_the_rules_and_a_gateway_has_each_of_their_metrics() {
    let backend = Backend::start().await;
    let project = Project::with_catalog(&backend.catalog(""));
    let rules = std::fs::read_to_string(in_repository("deploy/alerts.yaml")).unwrap();
    project.write("alerts.yaml", &rules);
    project.write("cases.yaml", CASES);
    for arguments in [
        ["check", "rules", "alerts.yaml"],
        ["test", "rules", "cases.yaml"],
    ] {
        let ran = Ran::of(
            project
                .program(installed("promtool/bin/promtool"))
                .args(arguments),
        )
        .await;
        assert_eq!(ran.status, 0, "{ran:?}");
    }

    let gateway = project.serve().await;
    gateway.call("default", "echo", "{}").await;
    let page = gateway.send("GET /metrics", &[], "").await.text;
    let words = |text| Vec::from_iter(str::split(text, |c: char| !c.is_alphanumeric() && c != '_'));
    let runbook = std::fs::read_to_string(in_repository("docs/runbook.md")).unwrap();
    for word in words(&rules) {
        assert!(
            !word.starts_with("interlock_") || words(&page).contains(&word),
            "{word}"
        );
        assert!(
            !word.starts_with("Interlock") || runbook.contains(word),
            "{word}"
        );
    }
}
