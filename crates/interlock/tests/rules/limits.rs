//! `checks` and `rate_limit`.

use interlock_engine::{CallRequest, Caller, RunName};

use crate::bench::{Bench, KEYED, Step, http, pass, read, verdict, write};

const LIMITED: &str = "refused rate_limited";

#[tokio::test(start_paused = true)]
async fn a_check_sees_each_earlier_operation_of_its_own_run_once_and_no_refusal() {
    let check = "checks: [{ that: \"size(calls) == 2 && calls[0].result.n == 1 && calls[1].tool == 'save' && calls[1].args.key == args.key\", else: Look first. }]";
    let bench = Bench::new(
        &[
            read("look", "title: L"),
            write("save", KEYED),
            write("pay", check),
        ]
        .concat(),
    )
    .await;
    let key = r#"{"key":"k"}"#;
    let verdicts = bench
        .verdicts_in_run(
            "r",
            &[
                ("pay", key),
                ("look", "{}"),
                ("save", "{"),
                ("save", key),
                ("save", key),
                ("pay", "{}"),
                ("pay", key),
            ],
        )
        .await;
    assert_eq!(
        [&verdicts[0], &verdicts[5], &verdicts[6]],
        ["refused check_failed", "refused check_failed", "succeeded"]
    );
    assert_eq!(
        bench
            .in_run("other", "pay", key)
            .await
            .error
            .unwrap()
            .message,
        "Not executed. Look first."
    );
    assert_eq!(bench.verdict("pay", key).await, "refused run_required");
}

#[tokio::test(start_paused = true)]
async fn two_writes_that_check_for_each_other_never_both_pass() {
    let alone = "checks: [{ that: size(calls) == 0, else: Only one. }]";
    let bench = Bench::new(&[write("refund", alone), write("replace", alone)].concat()).await;
    let other_node = bench.another_node().await;
    bench
        .backend
        .script("refund", [Step::After("1s", http(200, "{}"))]);
    let (first, second) = tokio::join!(
        bench.in_run("r", "refund", "{}"),
        other_node.in_run("r", "replace", "{}")
    );
    let mut verdicts = [verdict(&first), verdict(&second)];
    verdicts.sort();
    assert_eq!(verdicts, ["refused check_failed", "succeeded"]);
}

#[tokio::test(start_paused = true)]
async fn each_scope_counts_its_own_callers_over_every_process() {
    // After a call by (acme, a, run 1): which of these share its limit?
    let others = [
        ("acme", "a", "1"),
        ("acme", "a", "2"),
        ("acme", "b", "3"),
        ("globex", "a", "1"),
    ];
    for (scope, sharing) in [("run", 1), ("agent", 2), ("tenant", 3), ("global", 4)] {
        let tools = read(
            "t",
            &format!("rate_limit: [{{ calls: 1, per: 1m, scope: {scope} }}]"),
        ) + "agents: { a: { tools: [t] }, b: { tools: [t] } }";
        let bench = Bench::new(&tools).await;
        let by = async |(tenant, agent, run): (&str, &str, &str)| {
            let request = CallRequest {
                run: Some(RunName::Named(run.into())),
                ..CallRequest::new(Caller::anonymous(tenant, agent), "t", "{}")
            };
            verdict(&bench.another_node().await.engine.call(request).await)
        };
        assert_eq!(by(others[0]).await, "succeeded");
        for (index, other) in others.into_iter().enumerate() {
            assert_eq!(
                by(other).await,
                if index < sharing {
                    LIMITED
                } else {
                    "succeeded"
                },
                "{scope} {other:?}"
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn the_window_slides_and_says_when_there_is_room() {
    for calls in [2, 300] {
        let bench = Bench::new(&read(
            "t",
            &format!("rate_limit: [{{ calls: {calls}, per: 1m }}, {{ calls: 1000, per: 1h }}]"),
        ))
        .await;
        for half in 0..2 {
            for _ in 0..calls / 2 {
                assert_eq!(bench.verdict("t", "{}").await, "succeeded", "{half}");
            }
            pass("25s").await;
        }
        assert_eq!(
            bench.call("t", "{}").await.error.unwrap().retry_after_ms,
            Some(10_000)
        );
        pass("10s").await;
        for _ in 0..calls / 2 {
            assert_eq!(bench.verdict("t", "{}").await, "succeeded");
        }
        assert_eq!(bench.verdict("t", "{}").await, LIMITED);
    }
}

#[tokio::test(start_paused = true)]
async fn replays_come_first_then_checks_then_limits_then_approval() {
    let rules = format!(
        "{KEYED}, checks: [{{ that: args.key != 'bad', else: No. }}], rate_limit: [{{ calls: 1, per: 1h }}], approval: always"
    );
    let bench = Bench::new(&write("t", &rules)).await;
    let [bad, a, b] = ["bad", "a", "b"].map(|key| format!(r#"{{"key":"{key}"}}"#));
    let verdicts = bench
        .verdicts_in_run(
            "r",
            &[("t", &bad), ("t", &a), ("t", &a), ("t", &bad), ("t", &b)],
        )
        .await;
    assert_eq!(
        verdicts,
        [
            "refused check_failed",
            "pending approval_required",
            "pending replayed approval_required",
            "refused check_failed",
            LIMITED
        ]
    );
}
