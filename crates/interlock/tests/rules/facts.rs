//! Facts, the clock, and what an approval covers.

use interlock_engine::{Action, Report};
use interlock_json::WriteJson;
use tokio::time::Instant;

use crate::bench::{Bench, Link, Step, http, operator, pass, read, verdict, write};

const ORDER: &str = "facts: { order: { tool: look, arguments: { id: args.id } } }";

fn says(body: &str) -> Step {
    Step::Now(http(200, body))
}

async fn paying(fields: &str) -> Bench {
    let look = read(
        "look",
        "errors: { gone: { http_status: 404, means: No such order. } }",
    );
    Bench::new(
        &(look
            + &write(
                "pay",
                &format!("idempotency: {{ identity: [id] }}, {ORDER}, {fields}"),
            )),
    )
    .await
}

fn last_sent(bench: &Bench) -> String {
    bench.backend.sent().pop().unwrap().arguments
}

#[tokio::test(start_paused = true)]
async fn a_check_sees_the_present_and_a_replay_reads_nothing() {
    let bench = paying("checks: [{ that: facts.order.open, else: 'Order {args.id} is {facts.order.state}, {not} open.' }]").await;
    bench.backend.script(
        "look",
        [
            says(r#"{"open":false,"state":"shut"}"#),
            says(r#"{"open":true}"#),
        ],
    );
    let refused = bench.call("pay", r#"{"id":1}"#).await;
    assert_eq!(
        refused.error.unwrap().message,
        "Not executed. Order 1 is shut, {not} open."
    );
    let kept = bench.engine.find(&refused.id).await.unwrap().facts.unwrap();
    assert_eq!(
        kept.values.as_str(),
        r#"{"order":{"open":false,"state":"shut"}}"#
    );
    let (first, twin) = tokio::join!(
        bench.verdict("pay", r#"{"id":1}"#),
        bench.verdict("pay", r#"{"id":1}"#)
    );
    assert_eq!((&*first, &*twin), ("succeeded", "succeeded replayed"));
    assert_eq!(
        bench.verdict("pay", r#"{"id":1}"#).await,
        "succeeded replayed"
    );
    assert_eq!(
        (bench.backend.sends("look"), bench.backend.sends("pay")),
        (2, 1)
    );
}

#[tokio::test(start_paused = true)]
async fn each_read_starts_once_what_it_needs_is_there() {
    let facts = "facts: {
        total: { value: 'sum(facts.legs.map(leg, leg.price))' },
        legs: { tool: leg, for_each: facts.trip.legs, arguments: { number: item } },
        trip: { tool: trip }, slow: { tool: slow }, skipped: { tool: slow, when: 'false' } },
        bind: { total: facts.total, skipped: facts.skipped }";
    let reads = ["trip", "leg", "slow"].map(|name| read(name, "")).concat();
    let bench = Bench::new(&(reads + &write("pay", facts))).await;
    bench.backend.script(
        "trip",
        [Step::After("100ms", http(200, r#"{"legs":[1,2,3]}"#))],
    );
    bench.backend.script(
        "leg",
        vec![Step::After("100ms", http(200, r#"{"price":2.5}"#)); 3],
    );
    bench
        .backend
        .script("slow", [Step::After("200ms", http(200, "1"))]);
    let started = Instant::now();
    assert_eq!(bench.verdict("pay", "{}").await, "succeeded");
    assert_eq!(started.elapsed().as_millis(), 200);
    assert_eq!(last_sent(&bench), r#"{"total":7.5,"skipped":null}"#);

    bench
        .backend
        .script("trip", [says(&format!(r#"{{"legs":{:?}}}"#, [0; 101]))]);
    assert_eq!(bench.verdict("pay", "{}").await, "refused fact_unavailable");
    assert_eq!(bench.backend.sends("leg"), 3);
}

#[tokio::test(start_paused = true)]
async fn a_fact_that_cannot_be_had_refuses_with_the_reads_code() {
    let bench = paying("").await;
    bench.backend.script("look", [Step::Now(http(404, "{}"))]);
    let error = bench.call("pay", r#"{"id":1}"#).await.error.unwrap();
    assert_eq!(
        (&*error.code, error.details.unwrap().as_str()),
        ("fact_unavailable", r#"{"fact":"order","code":"gone"}"#)
    );
    assert!(error.message.ends_with("No such order."));
    assert_eq!(bench.backend.sends("pay"), 0);
}

#[tokio::test(start_paused = true)]
async fn a_facts_read_is_not_in_the_run() {
    let check = "checks: [{ that: 'size(calls) == 0', else: No. }]";
    let agents = "agents: { default: { tools: [pay], max_calls: 1 } }";
    let bench =
        Bench::new(&(read("look", "") + &write("pay", &format!("{ORDER}, {check}")) + agents))
            .await;
    assert_eq!(
        verdict(&bench.in_run("r", "pay", r#"{"id":1}"#).await),
        "succeeded"
    );
}

#[tokio::test(start_paused = true)]
async fn of_two_calls_that_exclude_each_other_in_a_run_exactly_one_is_sent() {
    let bench = paying(
        "checks: [{ that: \"!calls.exists(c, c.effect == 'write' && c.at <= now)\", else: Once. }]",
    )
    .await;
    bench
        .backend
        .script("look", vec![Step::After("10ms", http(200, "{}")); 2]);
    let (one, other) = tokio::join!(
        bench.in_run("r", "pay", r#"{"id":1}"#),
        bench.in_run("r", "pay", r#"{"id":2}"#)
    );
    let mut verdicts = [verdict(&one), verdict(&other)];
    verdicts.sort();
    assert_eq!(verdicts, ["refused check_failed", "succeeded"]);
}

#[tokio::test(start_paused = true)]
async fn an_approval_covers_what_is_shown_bound_and_spent() {
    let fields =
        "approval: { shows: { Title: facts.order.title } }, bind: { rev: facts.order.rev },
        spends: { all: facts.order.cents }, checks: [{ that: facts.order.open, else: Shut. }]";
    let tools = read("look", "")
        + &write("pay", &format!("{ORDER}, {fields}"))
        + "budgets: { all: { max: 99, per: 1h } }";
    let seen = r#"{"title":"a","rev":1,"cents":5,"open":true,"views":1}"#;
    for (from, to, expected) in [
        ("\"a\"", "\"b\"", "refused approval_expired"),
        ("\"rev\":1", "\"rev\":2", "refused approval_expired"),
        ("5", "4", "refused approval_expired"),
        ("true", "false", "refused check_failed"),
        ("\"views\":1", "\"views\":2", "succeeded"),
    ] {
        let bench = Bench::new(&tools).await;
        bench
            .backend
            .script("look", [says(seen), says(&seen.replace(from, to))]);
        let pending = bench.call("pay", r#"{"id":1}"#).await;
        assert_eq!(
            bench.decide(&pending.id, Action::Approve).await,
            expected,
            "{to}"
        );
        assert_eq!(
            bench.backend.sends("pay"),
            usize::from(expected == "succeeded")
        );
        let story = bench.engine.find(&pending.id).await.unwrap().story;
        assert_eq!(
            story.iter().filter(|event| event.facts.is_some()).count(),
            2
        );
    }
}

#[tokio::test(start_paused = true)]
async fn an_approved_call_keeps_trying_for_its_facts_until_it_expires() {
    for (outage, expected) in [(3, "succeeded"), (1000, "refused approval_expired")] {
        let bench = paying("approval: { expires: 10m }").await;
        let pending = bench.call("pay", r#"{"id":1}"#).await;
        bench
            .backend
            .script("look", vec![Step::Now(http(503, "")); outage]);
        assert_eq!(
            bench.decide(&pending.id, Action::Approve).await,
            "pending still_running"
        );
        pass("11m").await;
        assert_eq!(
            verdict(&bench.engine.find(&pending.id).await.unwrap().answer()),
            expected
        );
        assert!(bench.backend.sends("look") < 30);
    }
}

#[tokio::test(start_paused = true)]
async fn a_retry_is_judged_anew() {
    let fields = "errors: { stale: { http_status: 412 } }, retry: { errors: [stale] }, bind: { rev: facts.order.rev },
        checks: [{ that: facts.order.rev > 0, else: Shut. }], approval: { when: facts.order.rev > 9 }";
    for (second, expected, sends) in [
        (2, "succeeded", 2),
        (0, "failed check_failed", 1),
        (10, "pending approval_required", 1),
    ] {
        let bench = paying(fields).await;
        bench.backend.script(
            "look",
            [1, second, second].map(|rev| says(&format!(r#"{{"rev":{rev}}}"#))),
        );
        bench.backend.script("pay", [Step::Now(http(412, ""))]);
        let answer = bench.call("pay", r#"{"id":1}"#).await;
        assert_eq!(
            (&*verdict(&answer), bench.backend.sends("pay")),
            (expected, sends)
        );
        if second == 10 {
            assert_eq!(bench.decide(&answer.id, Action::Approve).await, "succeeded");
        }
        if second > 0 {
            assert_eq!(last_sent(&bench), format!(r#"{{"id":1,"rev":{second}}}"#));
            assert_eq!(
                bench.verdict("pay", r#"{"id":1}"#).await,
                "succeeded replayed"
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn after_doubt_the_stored_values_are_sent_also_by_another_gateway() {
    let fields = "idempotency: { idempotent: true }, on_unknown: retry, retry: { max_attempts: 3 }, bind: { rev: facts.order.n }";
    let bench =
        Bench::new(&(read("look", "") + &write("pay", &format!("{ORDER}, {fields}")))).await;
    let lost = Report::NoAnswer {
        reason: "reset".into(),
    };
    bench
        .backend
        .script("pay", [Step::Now(lost), Step::After("1h", http(200, ""))]);
    bench.crash_during("1s", "pay", r#"{"id":1}"#).await;
    let _other = bench.another_node().await;
    pass("10s").await;
    assert_eq!(
        (bench.backend.sends("look"), bench.backend.sends("pay")),
        (1, 3)
    );
    assert_eq!(last_sent(&bench), r#"{"id":1,"rev":1}"#);
}

#[tokio::test(start_paused = true)]
async fn a_rollback_restores_a_value_and_a_time_stays_a_time() {
    let facts = "facts: { old: { tool: look }, when: { value: now } }";
    let undo = "rollback: { tool: set, arguments: { n: facts.old.n, minutes: '(now - facts.when).getMinutes()' } }";
    let bench = Bench::new(
        &(read("look", "") + &write("set", "") + &write("raise", &format!("{facts}, {undo}"))),
    )
    .await;
    let raised = bench.call("raise", "{}").await;
    pass("5m").await;
    bench
        .engine
        .roll_back(&raised.id, operator())
        .await
        .unwrap();
    assert_eq!(last_sent(&bench), r#"{"n":1,"minutes":5}"#);
}

#[tokio::test(start_paused = true)]
async fn a_call_whose_gateway_dies_while_it_reads_is_refused_and_never_sent() {
    let bench = paying("one_at_a_time: args.id").await;
    bench
        .backend
        .script("look", [Step::After("20s", http(200, "{}"))]);
    bench.crash_during("1s", "pay", r#"{"id":1}"#).await;
    let other = bench.another_node().await;
    assert_eq!(
        other.verdict("pay", r#"{"id":1}"#).await,
        "refused replayed overloaded"
    );
    assert_eq!(other.verdict("pay", r#"{"id":1}"#).await, "succeeded");
    bench.store.set(Link::Up);
    pass("1m").await;
    assert_eq!(bench.backend.sends("pay"), 1);
}

#[tokio::test(start_paused = true)]
async fn a_repeat_that_is_refused_leaves_its_call_to_be_repeated_under_one_id() {
    let bench = paying("checks: [{ that: facts.order.n != 2, else: Not now. }]").await;
    bench.backend.script("pay", [Step::Now(http(400, ""))]);
    let mut ids = Vec::new();
    for expected in ["failed upstream_error", "refused check_failed", "succeeded"] {
        let answer = bench.call("pay", r#"{"id":1}"#).await;
        assert_eq!(verdict(&answer), expected);
        ids.push(answer.id);
    }
    ids.dedup();
    assert_eq!(ids.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn expressions_have_the_clock_and_the_added_functions() {
    let bind = r#"bind: {
        hour: "now.getHours('Europe/Berlin')", bound: "cel.bind(x, 2, [1, 2].map(y, cel.bind(z, x * y, z + x)))",
        sums: "[sum([]), [1, 2].sum(), sum([1, 0.5])]", ends: "[min(3, 2.5), max([1, 7]), ['b', 'a'].min()]",
        text: "['hé'].map(t, string(base64.decode(base64.encode(t))) + base64.encode(b'a'))", flat: "[[1], [2]].flatten()" }"#;
    let bench = Bench::new(&write("put", bind)).await;
    assert_eq!(bench.verdict("put", "{}").await, "succeeded");
    let expected = r#"{"bound":[4,6],"sums":[0,3,1.5],"ends":[2.5,7,"a"],"text":["héYQ=="],"flat":[1,2],"hour":9}"#;
    assert_eq!(last_sent(&bench).to_raw(), expected.to_raw());
}

#[tokio::test(start_paused = true)]
async fn a_rule_on_the_clock_is_judged_again_before_a_retry() {
    let fields = r#"checks: [{ that: "now < timestamp(args.until)", else: Too late. }],
        errors: { busy: { http_status: 503 } }, retry: { errors: [busy], backoff: 10s }"#;
    let bench = Bench::new(&write("pay", fields)).await;
    bench.backend.script("pay", [Step::Now(http(503, ""))]);
    let until = interlock_engine::format_time(interlock_engine::Clock::now(&*bench.clock) + 5000);
    let answer = bench
        .call("pay", &format!(r#"{{"until":"{until}"}}"#))
        .await;
    assert_eq!(verdict(&answer), "failed check_failed");
    assert_eq!(bench.backend.sends("pay"), 1);
}
