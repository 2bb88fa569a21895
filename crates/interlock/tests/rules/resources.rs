//! `one_at_a_time`.

use interlock_engine::{Action, CallRequest, Caller, Report};

use crate::bench::{Bench, Step, http, pass, request, resolved, verdict, write};

const LOCKING: &str = "one_at_a_time: args.id, timeout: 5s, idempotency: { identity: all }";

async fn two_tools(fields: &str) -> Bench {
    Bench::new(&(write("one", &format!("{LOCKING}, {fields}")) + &write("other", LOCKING))).await
}

fn lost() -> Step {
    Step::Now(Report::NoAnswer {
        reason: "reset".into(),
    })
}

#[tokio::test(start_paused = true)]
async fn writes_take_turns_across_tools_and_gateways_and_twins_still_join() {
    let bench = two_tools("").await;
    let node = bench.another_node().await;
    bench
        .backend
        .script("one", [Step::After("2s", http(200, ""))]);
    let later = async |bench: &Bench, arguments| {
        pass("10ms").await;
        bench.verdict("other", arguments).await
    };
    let (_, waiter, twin) = tokio::join!(
        bench.call("one", r#"{"id":7}"#),
        later(&node, r#"{"id":"7"}"#),
        later(&bench, r#"{"id":"7"}"#)
    );
    let mut verdicts = [waiter, twin];
    verdicts.sort();
    assert_eq!(verdicts, ["succeeded", "succeeded replayed"]);
    assert!(matches!(bench.backend.gaps()[..], [2000..2400]));
}

#[tokio::test(start_paused = true)]
async fn an_unknown_call_keeps_its_resource_from_its_own_tenant_until_it_is_resolved() {
    let bench = two_tools("").await;
    bench.backend.script("one", [lost()]);
    let unknown = bench.call("one", r#"{"id":1}"#).await;
    assert_eq!(
        bench.verdict("other", r#"{"id":1}"#).await,
        "refused resource_busy"
    );
    assert_eq!(bench.verdict("other", r#"{"id":2}"#).await, "succeeded");
    let caller = Caller::anonymous("zeta", "default");
    let foreign = bench
        .engine
        .call(CallRequest {
            caller,
            ..request("other", r#"{"id":1}"#)
        })
        .await;
    assert_eq!(verdict(&foreign), "succeeded");
    bench.decide(&unknown.id, resolved(true)).await;
    assert_eq!(bench.verdict("other", r#"{"id":1}"#).await, "succeeded");
    assert_eq!(bench.verdict("other", "{}").await, "refused check_failed");
}

#[tokio::test(start_paused = true)]
async fn a_reported_call_lets_go() {
    let bench = two_tools("on_unknown: report").await;
    bench.backend.script("one", [lost()]);
    bench.call("one", r#"{"id":1}"#).await;
    assert_eq!(bench.verdict("other", r#"{"id":1}"#).await, "succeeded");
}

#[tokio::test(start_paused = true)]
async fn a_pending_call_holds_nothing_and_an_approved_one_waits_until_it_expires() {
    for (resolves, expected) in [(true, "succeeded"), (false, "refused resource_busy")] {
        let bench = two_tools("approval: { expires: 10m }").await;
        let pending = bench.call("one", r#"{"id":1}"#).await;
        bench.backend.script("other", [lost()]);
        let unknown = bench.call("other", r#"{"id":1}"#).await;
        assert_eq!(
            bench.decide(&pending.id, Action::Approve).await,
            "pending still_running"
        );
        pass("5m").await;
        if resolves {
            bench.decide(&unknown.id, resolved(false)).await;
        }
        pass("6m").await;
        assert_eq!(
            verdict(&bench.engine.find(&pending.id).await.unwrap().answer()),
            expected
        );
    }
}
