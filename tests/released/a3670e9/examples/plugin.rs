//! A plugin of your own, through `Capability` alone: it runs a tool that the catalog declares.

#![allow(clippy::print_stdout)]

use interlock::{Attempt, Call, Capability, Gateway, Registry, Status, Tool, ToolError};
use tokio::sync::mpsc;

const CATALOG: &str = "
version: 1
tools:
  queue_job:
    effect: write
    description: Queue one job.
    input: { type: object, required: [job], properties: { job: { type: string } } }
    safe_in: [loop]
    approval: never
    idempotency: { identity: [job] }
    retry: none
    rate_limit: none
    on_unknown: hold
    rollback: irreversible
";

struct Queue(mpsc::Sender<String>);

impl Capability for Queue {
    async fn attempt(&self, attempt: &Attempt) -> Result<String, ToolError> {
        // A queue that takes nothing has had nothing, so this error is safe to retry.
        self.0.try_send(attempt.arguments().into()).map_err(ToolError::not_sent)?;
        Ok(format!("Queued as {}.", attempt.call_id()))
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let catalog = folder.path().join("interlock.yaml");
    std::fs::write(&catalog, CATALOG)?;

    let mut registry = Registry::new(&catalog);
    let (queue, _jobs) = mpsc::channel(1);
    registry.register(Tool::in_catalog("queue_job", Queue(queue)));
    let gateway = Gateway::start(registry).await?;

    for (job, status) in [("backup", Status::Succeeded), ("one too many", Status::Failed)] {
        let answer = gateway.call(Call::new("default", "queue_job", format!(r#"{{"job": "{job}"}}"#))).await;
        println!("{}", answer.to_json());
        assert_eq!(answer.status(), status);
    }
    gateway.close().await;
    Ok(())
}

#[test]
fn it_runs() {
    main().unwrap();
}
