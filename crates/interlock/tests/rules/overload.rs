//! What one call, one tool or one tenant may take from the rest.

use futures_util::future::join_all;
use interlock_engine::{CallRequest, Caller, Status};

use crate::bench::*;

fn slow(bench: &Bench, tool: &str, calls: usize) {
    bench
        .backend
        .script(tool, vec![Step::After("1s", http(200, "{}")); calls]);
}

/// How many of each tenant's calls to each tool succeed, when all are made at once and in this order.
async fn admitted(bench: &Bench, groups: &[(&str, &str, usize)]) -> Vec<usize> {
    let group = async |(tenant, tool, calls): &(&str, &str, usize)| {
        slow(bench, tool, *calls);
        let call = |_| {
            bench.engine.call(CallRequest::new(
                Caller::anonymous(*tenant, "default"),
                *tool,
                "{}",
            ))
        };
        let verdicts: Vec<_> = join_all((0..*calls).map(call))
            .await
            .iter()
            .map(verdict)
            .collect();
        assert!(
            verdicts
                .iter()
                .all(|verdict| verdict == "succeeded" || verdict == "refused overloaded")
        );
        verdicts
            .iter()
            .filter(|verdict| *verdict == "succeeded")
            .count()
    };
    join_all(groups.iter().map(group)).await
}

#[tokio::test(start_paused = true)]
async fn calls_beyond_the_limit_in_flight_are_refused_at_once() {
    let bench = Bench::new(&(read("find", "title: F") + "limits: { calls_in_flight: 1 }")).await;
    assert_eq!(admitted(&bench, &[("a", "find", 2)]).await, [1]);
    assert_eq!(bench.verdict("find", "{}").await, "succeeded");
}

#[tokio::test(start_paused = true)]
async fn a_slow_tool_or_a_busy_tenant_leaves_room_for_the_rest() {
    let tools = read("slow", "title: S") + &read("find", "title: F");
    let bench = Bench::new(&(tools + "limits: { calls_in_flight: 16 }")).await;
    assert_eq!(
        admitted(
            &bench,
            &[("a", "slow", 20), ("a", "find", 20), ("b", "find", 20)]
        )
        .await,
        [12, 2, 2]
    );
    assert_eq!(
        admitted(
            &bench,
            &[("a", "slow", 20), ("b", "slow", 20), ("b", "find", 20)]
        )
        .await,
        [12, 2, 2]
    );
}

#[tokio::test(start_paused = true)]
async fn large_arguments_share_a_bounded_room_and_keep_out_no_small_call() {
    let bench = Bench::new(&read("find", "title: F")).await;
    slow(&bench, "find", 3);
    let large = format!(r#"{{"a":[{}0]}}"#, "0,".repeat(700_000));
    assert_eq!(
        join_all([&*large, &large, "{}"].map(|arguments| bench.verdict("find", arguments))).await,
        ["succeeded", "refused overloaded", "succeeded"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_schema_or_a_check_that_would_run_for_years_refuses_the_call() {
    let tree = r##"input: { properties: { a: { $ref: "#/$defs/t" } }, $defs: { t: { anyOf: [
        &list { type: array, items: { $ref: "#/$defs/t" } }, { <<: *list, minItems: 1 }] } } }"##;
    let pairs = r#"checks: [{ that: "args.a.all(x, args.a.all(y, x == y))", else: They differ. }]"#;
    let bench = Bench::new(&(read("tree", tree) + &read("pairs", pairs))).await;
    let nested = |depth, leaf| {
        format!(
            r#"{{"a":{}{leaf}{}}}"#,
            "[".repeat(depth),
            "]".repeat(depth)
        )
    };
    let zeros = |count| format!(r#"{{"a":[{}0]}}"#, "0,".repeat(count));
    assert_eq!(bench.verdict("tree", &nested(60, "")).await, "succeeded");
    assert_eq!(
        bench.verdict("tree", &nested(60, "1")).await,
        "refused arguments_invalid"
    );
    assert_eq!(bench.verdict("pairs", &zeros(20)).await, "succeeded");
    assert_eq!(
        bench.verdict("pairs", &zeros(100_000)).await,
        "refused check_failed"
    );
}

#[tokio::test(start_paused = true)]
async fn a_late_reply_is_recorded_when_more_are_awaited_than_there_is_room_for() {
    let bench = Bench::new(&(write("pay", "timeout: 1s") + "limits: { calls_in_flight: 1 }")).await;
    bench
        .backend
        .script("pay", vec![Step::After("9s", http(200, "{}")); 2]);
    let unknown = [
        bench.call("pay", r#"{"a":1}"#).await,
        bench.call("pay", r#"{"a":2}"#).await,
    ];
    assert_eq!(
        bench.verdict("pay", r#"{"a":3}"#).await,
        "refused overloaded"
    );
    pass("10s").await;
    for answer in unknown {
        assert_eq!(
            (answer.status, bench.status_of(&answer.id).await),
            (Status::Unknown, Status::Succeeded)
        );
    }
}
