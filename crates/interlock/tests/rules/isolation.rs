//! What a call costs the store, and what an outage costs the calls. Times are in the benchmarks.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::join_all;
use interlock_engine::{Action, Filter, Notifier, Status};
use interlock_json::RawJson;

use crate::bench::{
    Bench, KEYED, Link, Step, http, pass, read, request, run_named, verdict, write,
};

fn key(number: usize) -> String {
    format!(r#"{{"key":"{number}"}}"#)
}

#[tokio::test(start_paused = true)]
async fn a_write_waits_for_two_commits_and_nothing_else() {
    let limited = format!("{KEYED}, rate_limit: {{ calls: 9, per: 1m }}");
    let bench = Bench::new(&write("pay", &limited)).await;
    bench.in_run("r", "pay", &key(1)).await;
    let reading_pauses_first = ["entries", "commit", "commit"];
    assert_eq!(bench.store.take_operations(), reading_pauses_first);
    bench.in_run("r", "pay", &key(2)).await;
    assert_eq!(bench.store.take_operations(), ["commit", "commit"]);
}

#[tokio::test(start_paused = true)]
async fn a_checked_write_loads_nothing_however_long_its_run_is() {
    let check = "checks: [{ that: \"calls.exists(c, c.tool == 'look')\", else: Look first. }]";
    let tools = write("pay", &format!("{KEYED}, {check}")) + &read("look", "title: L");
    let bench = Bench::new(&tools).await;
    bench.in_run("r", "look", "{}").await;
    for number in 0..300 {
        bench.store.take_operations();
        assert_eq!(
            verdict(&bench.in_run("r", "pay", &key(number)).await),
            "succeeded"
        );
        assert_eq!(bench.store.take_operations(), ["commit", "commit"]);
    }

    let newcomer = bench.another_node().await;
    newcomer.in_run("r", "pay", &key(300)).await;
    newcomer.store.take_operations();
    newcomer.in_run("r", "pay", &key(301)).await;
    assert_eq!(newcomer.store.take_operations(), ["commit", "commit"]);
}

#[tokio::test(start_paused = true)]
async fn a_read_in_a_run_waits_for_a_commit_only_if_a_rule_needs_it_to() {
    let watched = write(
        "pay",
        "checks: [{ that: \"calls.exists(c, c.tool == 'look')\", else: No. }]",
    );
    let other_watched = write(
        "pay",
        "checks: [{ that: \"calls.exists(c, c.tool == 'pay')\", else: No. }]",
    );
    let agent = |rule| format!("agents: {{ default: {{ tools: ['*'], {rule} }} }}");
    for (rest, waited_for) in [
        (String::new(), vec![]),
        (other_watched, vec![]),
        (agent("outcomes: { DONE: {} }"), vec!["load"]),
        (agent("max_calls: 9"), vec!["commit", "commit"]),
        (watched, vec!["commit", "commit"]),
    ] {
        let bench = Bench::new(&(read("look", "title: L") + &rest)).await;
        // The first call of all also reads the pauses.
        bench.in_run("first", "look", "{}").await;
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        bench.store.take_operations();
        assert_eq!(verdict(&bench.in_run("r", "look", "{}").await), "succeeded");
        assert_eq!(bench.store.take_operations(), waited_for, "{rest}");
        let view = bench.engine.view_run(&run_named("r")).await.unwrap();
        assert_eq!((view.run.calls_made, view.calls.len()), (1, 1));
    }
}

#[tokio::test(start_paused = true)]
async fn many_long_polls_cost_the_store_no_more_than_one() {
    let mut polls = Vec::new();
    for waiters in [1, 800] {
        let bench = Bench::new(&write("pay", &format!("{KEYED}, approval: always"))).await;
        let other = bench.another_node().await;
        let ids =
            join_all((0..waiters).map(async |number| bench.call("pay", &key(number)).await.id))
                .await;
        let caller = request("", "").caller;
        let wait = async |id: &String| {
            bench
                .engine
                .result(&caller, id, Duration::from_secs(30), None)
                .await
                .unwrap()
                .status
        };
        let meanwhile = async {
            pass("5s").await;
            bench.store.take_operations();
            pass("10s").await;
            polls.push(bench.store.take_operations());
            other.decide(&ids[0], Action::Approve).await;
        };
        let (statuses, ()) = tokio::join!(join_all(ids.iter().map(wait)), meanwhile);
        assert_eq!(statuses[0], Status::Succeeded);
    }
    assert_eq!(polls[0], polls[1]);
}

#[derive(Default)]
struct Webhook {
    is_working: AtomicBool,
    taken: std::sync::Mutex<std::collections::HashSet<String>>,
}

#[async_trait]
impl Notifier for Webhook {
    async fn notify(&self, id: &str, _: RawJson) -> Result<(), String> {
        if !self.is_working.load(Ordering::Relaxed) {
            pass("10s").await;
            return Err("it did not answer".into());
        }
        self.taken.lock().unwrap().insert(id.into());
        Ok(())
    }
}

#[tokio::test(start_paused = true)]
async fn a_hanging_webhook_takes_no_place_of_a_call_and_loses_no_notice() {
    let tools = write("pay", &format!("{KEYED}, approval: always")) + &read("look", "title: L");
    let settings = "limits: { calls_in_flight: 4 }\nwebhook: { url: 'http://127.0.0.1:9', secret: '${SECRET}' }";
    let webhook = Arc::new(Webhook::default());
    let bench = Bench::with_notifier(&(tools + settings), webhook.clone()).await;
    let _has_no_webhook = bench.another_node().await;
    for number in 0..1100 {
        bench.call("pay", &key(number)).await;
    }
    pass("5s").await;
    assert_eq!(bench.verdict("look", "{}").await, "succeeded");

    webhook.is_working.store(true, Ordering::Relaxed);
    pass("30s").await;
    assert_eq!(webhook.taken.lock().unwrap().len(), 1100);
}

#[tokio::test(start_paused = true)]
async fn a_hanging_plugin_leaves_capacity_for_another() {
    let tool =
        |name: &str, plugin| read(name, &format!("run: {{ plugin: {plugin}, http: GET / }}"));
    let tools = [
        tool("a1", "a"),
        tool("a2", "a"),
        tool("a3", "a"),
        tool("b1", "b"),
    ]
    .concat();
    let plugins = "plugins: { a: &http { http: { base_url: 'http://127.0.0.1:9' } }, b: *http }";
    let bench = Bench::new(&format!(
        "{tools}{plugins}\nlimits: {{ calls_in_flight: 16 }}"
    ))
    .await;
    let hang = async |number: usize| {
        let tool = format!("a{}", number % 3 + 1);
        bench
            .backend
            .script(&tool, [Step::After("20s", http(200, "{}"))]);
        let mut request = request(&tool, "{}");
        request.caller.tenant = format!("tenant {number}");
        bench.engine.call(request).await
    };
    let healthy = async {
        pass("1s").await;
        bench.verdict("b1", "{}").await
    };
    assert_eq!(
        tokio::join!(join_all((0..30).map(hang)), healthy).1,
        "succeeded"
    );
}

#[tokio::test(start_paused = true)]
async fn reads_that_were_answered_during_an_outage_are_recorded_after_it() {
    let bench = Bench::new(&read("look", "title: L")).await;
    bench.store.set(Link::Down);
    for _ in 0..362 {
        assert_eq!(bench.verdict("look", "{}").await, "succeeded");
        pass("100ms").await;
    }
    assert_eq!(bench.engine.records_waiting(), 362);
    bench.store.set(Link::Up);
    let recorded = bench
        .engine
        .list(Filter {
            limit: 999,
            ..Filter::default()
        })
        .await
        .unwrap();
    assert_eq!((recorded.len(), bench.engine.records_lost()), (362, 0));
}

#[tokio::test(start_paused = true)]
async fn reads_beyond_the_buffer_are_counted_as_lost() {
    let bench = Bench::new(&read("look", "title: L")).await;
    bench.store.set(Link::Down);
    bench.call("look", "{}").await;
    pass("1s").await;
    // Of all that a record holds, a subject takes the least work for its size.
    let mut large = request("look", "{}");
    large.caller.subject = "a".repeat(1 << 20);
    for _ in 1..100 {
        bench.engine.call(large.clone()).await;
    }
    let lost = bench.engine.records_lost();
    assert!(lost > 0);
    bench.store.set(Link::Up);
    let recorded = bench
        .engine
        .list(Filter {
            limit: 9999,
            ..Filter::default()
        })
        .await
        .unwrap();
    assert_eq!(recorded.len() as u64 + lost, 100);
}

#[tokio::test(start_paused = true)]
async fn when_a_drain_runs_out_the_caller_of_a_hanging_write_is_told_unknown() {
    for link in [Link::Up, Link::Dead] {
        let bench = Bench::new(&write("pay", "timeout: 5m")).await;
        bench
            .backend
            .script("pay", [Step::After("4m", http(200, "{}"))]);
        let stop = async {
            pass("1s").await;
            bench.store.set(link);
            assert!(!bench.engine.drain(Duration::from_secs(25)).await);
            pass("1ms").await;
        };
        let answer = tokio::select! {
            biased;
            answer = bench.call("pay", "{}") => answer,
            () = stop => panic!("the process would have ended with no answer"),
        };
        assert_eq!(verdict(&answer), "unknown outcome_unknown");
        assert_eq!(answer.id, bench.backend.sent()[0].call_id);
    }
}
