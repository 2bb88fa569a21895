//! A user who changes their mind, or answers after the agent has reported.

use crate::support::{Backend, Project, verdict};

const TOOLS: &str = "
  gated: { <<: *write, approval: always, run: { plugin: web, http: POST /echo } }
agents:
  desk: { tools: [echo, gated], outcomes: { DONE: { when: 'size(calls) > 0' } } }";

#[tokio::test]
async fn a_caller_withdraws_only_its_own_call_and_only_before_it_runs() {
    let backend = Backend::start().await;
    let project = Project::with_catalog(&backend.catalog(TOOLS));
    let gateway = project.serve().await;
    let withdraw = async |id: &str, tenant: &str| {
        let route = format!("DELETE /v1/agents/desk/calls/{id}");
        gateway
            .send(&route, &[("Interlock-Tenant", tenant)], "")
            .await
    };

    let pending = gateway.call("desk", "gated", "{}").await;
    let id = pending["id"].as_str().unwrap();
    assert_eq!(withdraw(id, "other").await.status, 404);
    for _ in 0..2 {
        let answer = withdraw(id, "default").await.json();
        assert_eq!(verdict(&answer), "refused call_withdrawn");
    }
    assert_eq!(project.run(&["calls", "approve", id]).await.status, 2);
    assert!(backend.seen().is_empty());

    let done = gateway.call("desk", "echo", "{}").await;
    let too_late = withdraw(done["id"].as_str().unwrap(), "default").await;
    assert_eq!(too_late.status, 409, "{too_late:?}");
}

#[tokio::test]
async fn an_outcome_with_close_false_is_judged_and_the_run_goes_on() {
    let backend = Backend::start().await;
    let project = Project::with_catalog(&backend.catalog(TOOLS));
    let gateway = project.serve().await;
    let call = async || {
        let run = [("Interlock-Run", "r")];
        verdict(&gateway.call_with(&run, "desk", "echo", "{}").await)
    };
    let is_accepted = async |close: bool| {
        let body = format!(r#"{{"message": "DONE: all", "close": {close}}}"#);
        let route = "POST /v1/agents/desk/runs/r/finish";
        gateway.send(route, &[], body).await.json()["accepted"] == true
    };

    assert!(!is_accepted(false).await);
    assert_eq!(call().await, "succeeded");
    assert!(is_accepted(false).await);
    assert_eq!(call().await, "succeeded");
    assert!(is_accepted(true).await);
    assert_eq!(call().await, "refused run_closed");
}
