//! A browser's MCP client.

use serde_json::json;

use crate::support::peers::module;
use crate::support::{Backend, Project, Ran, Scripted, reply};

#[tokio::test]
async fn only_a_page_of_a_named_origin_can_call_and_none_reads_the_operators_routes() {
    let site = async || {
        Scripted::start(|_| reply(200, &[("content-type", "text/html")], "<p>A page.")).await
    };
    let (backend, named, other) = (Backend::start().await, site().await, site().await);
    let project =
        Project::with_catalog(&backend.catalog(&format!("cors: {{ origins: ['{}'] }}", named.url)));
    let gateway = project.serve().await;
    let mut browser = project.program("node");
    browser.arg(module(&project, "page.mjs"));
    let seen = Ran::of(browser.args([&format!("{}/mcp", gateway.url), &named.url, &other.url]))
        .await
        .json();
    assert_eq!(
        seen,
        json!([{ "hasResult": true, "readsOperatorRoutes": false }, "blocked"])
    );
    assert_eq!(backend.seen().len(), 1);
}

#[tokio::test]
async fn a_wildcard_is_no_origin() {
    let project = Project::with_catalog("version: 1\ncors: { origins: ['*'] }");
    let ran = project.run(&["serve", "--listen", "127.0.0.1:0"]).await;
    assert!(
        ran.status != 0 && ran.stderr.contains("not an origin"),
        "{ran:?}"
    );
}
