//! A tool that is built for each caller: every tenant counts on a counter of its own.

#![allow(clippy::print_stdout)]

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use interlock::{Call, Caller, Gateway, Registry, Tool, ToolError};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Nothing {}

struct Tickets {
    tenant: String,
    issued: AtomicU32,
}

const CONTRACT: &str =
    "{ effect: write, description: Issue the next ticket number., safe_in: [loop], approval: never,
    idempotency: none, retry: none, rate_limit: none, on_unknown: report, rollback: irreversible }";

fn open(caller: &Caller) -> Tickets {
    Tickets { tenant: caller.tenant().into(), issued: AtomicU32::new(0) }
}

async fn issue(tickets: Arc<Tickets>, _: Nothing) -> Result<String, ToolError> {
    Ok(format!("{}-{}", tickets.tenant, tickets.issued.fetch_add(1, Ordering::Relaxed) + 1))
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let catalog = folder.path().join("interlock.yaml");
    std::fs::write(&catalog, "version: 1")?;

    let mut registry = Registry::new(&catalog);
    registry.register(Tool::per_caller("issue_ticket", CONTRACT, open, issue));
    let gateway = Gateway::start(registry).await?;

    for (tenant, ticket) in [("acme", r#""acme-1""#), ("acme", r#""acme-2""#), ("zenith", r#""zenith-1""#)] {
        let answer = gateway.call(Call::new("default", "issue_ticket", "{}").tenant(tenant)).await;
        println!("{}", answer.to_json());
        assert_eq!(answer.result().as_deref(), Some(ticket));
    }
    gateway.close().await;
    Ok(())
}

#[test]
fn it_runs() {
    main().unwrap();
}
