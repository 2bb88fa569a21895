//! Gateways whose catalogs differ, as during a rollout or after a change.

use interlock_engine::{Action, Status};

use crate::bench::{Bench, KEYED, Link, Step, http, operator, pass, read, request, verdict, write};

const KEY: &str = r#"{"key":"k"}"#;
const RESENT: &str =
    "idempotency: { idempotent: true }, on_unknown: retry, retry: { max_attempts: 2 }";

#[tokio::test(start_paused = true)]
async fn a_gateway_that_lacks_the_tool_leaves_an_approved_call_to_one_that_has_it() {
    let asking = Bench::new(&write("pay", "approval: always")).await;
    let pending = asking.call("pay", KEY).await;
    asking.store.set(Link::Dead);

    let without_tool = write("other", "title: O");
    let not_the_agents = write("pay", "approval: always")
        + &without_tool
        + "agents: { default: { tools: [other] } }";
    let _also_lacks = asking.with_catalog(&not_the_agents).await;
    let lacks = asking.with_catalog(&without_tool).await;
    assert_eq!(
        lacks.decide(&pending.id, Action::Approve).await,
        "pending still_running"
    );
    pass("1m").await;

    let has = asking.another_node().await;
    pass("1s").await;
    assert_eq!(has.status_of(&pending.id).await, Status::Succeeded);
    assert_eq!(has.backend.sends("pay"), 1);
}

#[tokio::test(start_paused = true)]
async fn an_orphan_whose_tool_no_gateway_has_is_left_to_a_person_in_the_end() {
    let crashed = Bench::new(&write("pay", RESENT)).await;
    crashed
        .backend
        .script("pay", [Step::After("20s", http(200, "{}"))]);
    crashed.crash_during("1s", "pay", KEY).await;
    let lacks = crashed.with_catalog(&write("other", "title: O")).await;
    let id = &crashed.backend.sent()[0].call_id;
    for (wait, needs_person) in [("9m", false), ("2m", true)] {
        pass(wait).await;
        assert_eq!(
            lacks.engine.find(id).await.unwrap().needs_person(),
            needs_person
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_that_ran_is_replayed_after_its_contract_has_narrowed() {
    let tool = |most| {
        write(
            "pay",
            &format!(
                "idempotency: {{ key: key }}, input: {{ required: [key], properties: {{ cents: {{ maximum: {most} }} }} }}"
            ),
        )
    };
    let wide = Bench::new(&tool(1000)).await;
    assert_eq!(
        wide.verdict("pay", r#"{"key":"k","cents":500}"#).await,
        "succeeded"
    );
    let narrow = wide.with_catalog(&tool(100)).await;
    for (arguments, expected) in [
        (r#"{"key":"k","cents":500}"#, "succeeded replayed"),
        (r#"{"key":"k","cents":600}"#, "refused arguments_invalid"),
        (r#"{"key":"new","cents":500}"#, "refused arguments_invalid"),
    ] {
        assert_eq!(narrow.verdict("pay", arguments).await, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn approved_calls_that_no_gateway_can_send_hide_no_other() {
    let kept = write("kept", "approval: always");
    let before = Bench::new(&(write("gone", "approval: always") + &kept)).await;
    let mut ids = Vec::new();
    for tenant in 0..300 {
        let mut request = request("gone", KEY);
        request.caller.tenant = tenant.to_string();
        ids.push(before.engine.call(request).await.id);
    }
    before.store.set(Link::Dead);

    let after = before.with_catalog(&kept).await;
    let approvals = ids
        .iter()
        .map(|id| after.engine.decide(id, Action::Approve, operator()));
    futures_util::future::try_join_all(approvals).await.unwrap();
    let healthy = after.call("kept", KEY).await;
    assert_eq!(
        after.decide(&healthy.id, Action::Approve).await,
        "succeeded"
    );
}

#[tokio::test(start_paused = true)]
async fn a_gateway_with_an_older_contract_leaves_an_approved_call_to_one_that_has_the_newer() {
    let taking = |name| {
        write(
            "pay",
            &format!("approval: always, input: {{ properties: {{ {name}: {{}} }} }}"),
        )
    };
    let newer = Bench::new(&taking("key")).await;
    let older = newer.with_catalog(&taking("other")).await;
    let pending = newer.call("pay", KEY).await;
    pass("100ms").await;
    assert_eq!(
        older.decide(&pending.id, Action::Approve).await,
        "succeeded"
    );
}

#[tokio::test(start_paused = true)]
async fn a_bind_that_comes_or_goes_does_not_make_a_repeat_differ() {
    let plain = Bench::new(&write("pay", KEYED)).await;
    let binding = write("pay", &format!("{KEYED}, bind: {{ shop: caller.tenant }}"));
    let binding = plain.with_catalog(&binding).await;
    for (first, second, arguments) in [
        (&plain, &binding, KEY),
        (&binding, &plain, r#"{"key":"2"}"#),
    ] {
        assert_eq!(first.verdict("pay", arguments).await, "succeeded");
        assert_eq!(second.verdict("pay", arguments).await, "succeeded replayed");
    }
}

#[tokio::test(start_paused = true)]
async fn a_check_that_is_added_later_sees_the_whole_result_of_a_runs_read() {
    let look = read("look", "title: L");
    let before = Bench::new(&look).await;
    let long = format!(r#"{{"ok":true,"text":"{}"}}"#, "x".repeat(20_000));
    before.backend.script("look", [Step::Now(http(200, &long))]);
    assert_eq!(
        verdict(&before.in_run("r", "look", "{}").await),
        "succeeded"
    );
    pass("1s").await;

    let checked = write(
        "pay",
        r#"checks: [{ that: "calls.exists(c, c.result.ok)", else: Look. }]"#,
    );
    let after = before.with_catalog(&(look + &checked)).await;
    assert_eq!(verdict(&after.in_run("r", "pay", "{}").await), "succeeded");
}
