//! The console, in a real browser. `INTERLOCK_SCREENSHOTS` names a folder for pictures of every page.

use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};

use crate::support::peers::module;
use crate::support::{Project, Ran, bounded};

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
