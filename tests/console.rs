//! The console, in a real browser. `INTERLOCK_SCREENSHOTS` names a folder for pictures of every page.

use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};

use crate::support::peers::module;
use crate::support::{Project, Ran, Team, bounded};

#[tokio::test]
async fn an_operator_signs_in_approves_denies_resolves_and_rolls_back() {
    let project = Project::empty();
    let mut demo = project
        .command(&["demo", "--serve", "--listen", "127.0.0.1:0"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut lines, mut browser) = (
        BufReader::new(demo.stdout.take().unwrap()).lines(),
        project.program("node"),
    );
    module(&project, "browser.mjs");
    browser.arg(module(&project, "console.mjs"));
    for label in ["Console", "The truth"] {
        let mut line = String::new();
        while !line.trim_start().starts_with(label) {
            line = bounded(lines.next_line()).await.unwrap().unwrap();
        }
        browser.arg(
            line.rsplit(' ')
                .next()
                .unwrap()
                .trim_end_matches("/refunds"),
        );
    }
    let ran = Ran::of(browser.args(std::env::var_os("INTERLOCK_SCREENSHOTS"))).await;
    assert_eq!(ran.status, 0, "{}", ran.stderr);
}

async fn on_a_bad_day(cases: &str) {
    let team = Team::start(
        "  gated: { <<: *write, approval: always, spends: { daily: '1' }, run: { plugin: web, http: POST /gated } }
  lost: { <<: *write, rollback: &undo { tool: echo, arguments: { id: result.id } }, run: { plugin: web, http: POST /half } }
  book: { <<: *write, rollback: *undo, run: { plugin: web, http: POST /book } }
  plan: { <<: *write, role: orchestration, run: { plugin: web, http: POST /busy } }
  spare: { <<: *write, rate_limit: { calls: 5, per: 1m }, run: { plugin: web, http: POST /spare } }
  tried: { <<: *write, checks: { that: args.cents < 100, else: Less., observe: true }, run: { plugin: web, http: POST /tried } }
budgets: { daily: { max: 100, per: 24h } }
agents: { default: { tools: [echo, gated, lost, book, plan, tried] } }",
    )
    .await;
    module(&team.project, "browser.mjs");
    let mut browser = team.project.program("node");
    browser.args([
        &module(&team.project, "bad_day.mjs"),
        &team.gateway.url,
        cases,
    ]);
    let ran = Ran::of(browser.args(std::env::var_os("INTERLOCK_SCREENSHOTS"))).await;
    assert_eq!(ran.status, 0, "{}", ran.stderr);
}

#[tokio::test]
async fn a_busy_inbox_decides_only_what_was_read() {
    on_a_bad_day("inbox").await;
}

#[tokio::test]
async fn the_other_pages_say_what_an_action_will_do_and_has_done() {
    on_a_bad_day("others").await;
}
