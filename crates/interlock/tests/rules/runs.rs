//! Budgets, implicit runs, halts and outcomes.

use interlock_engine::{Action, CallRequest, RunName};

use crate::bench::{
    Bench, KEYED, Step, http, operator, pass, read, request, run_named, verdict, write,
};

const KEY: &str = r#"{"key":"k"}"#;

async fn desk(agent: &str) -> Bench {
    let tools = [
        read("look", "title: L"),
        write("pay", KEYED),
        write("plan", "role: orchestration"),
        write("ask", "approval: always"),
    ]
    .concat();
    Bench::new(&format!("{tools}agents: {{ default: {{ tools: ['*', finish_run], {agent}, outcomes: {{
        PAID: {{ when: \"calls.exists(c, c.tool == 'pay' && c.status == 'succeeded')\" }}, BROKEN: {{ when: 'calls[9].result' }}, ESCALATED: {{}} }} }} }}")).await
}

async fn finish(bench: &Bench, run: &str, message: &str) -> String {
    let finish = bench
        .engine
        .finish(
            &request("", "").caller,
            &RunName::Named(run.into()),
            message,
            interlock_engine::AfterFinish::Close,
        )
        .await
        .unwrap();
    finish.error.map_or("accepted".into(), |error| error.code)
}

#[tokio::test(start_paused = true)]
async fn every_call_counts_and_a_repeat_still_gets_its_replay() {
    let bench = desk("max_calls: 4").await;
    let verdicts = bench
        .verdicts_in_run(
            "r",
            &[
                ("pay", KEY),
                ("pay", KEY),
                ("nothing", "{}"),
                ("look", "{"),
                ("look", "{}"),
                ("look", "{"),
                ("pay", KEY),
            ],
        )
        .await;
    assert_eq!(
        verdicts[3..],
        [
            "refused arguments_truncated",
            "refused run_budget_spent",
            "refused run_budget_spent",
            "succeeded replayed"
        ]
    );
    assert_eq!(
        [
            bench.verdict("look", "{}").await,
            bench.verdict("pay", KEY).await
        ],
        ["refused run_required", "succeeded replayed"]
    );
    assert_eq!(
        verdict(&bench.in_run("other", "look", "{}").await),
        "succeeded"
    );
    assert_eq!(
        bench
            .engine
            .view_run(&run_named("r"))
            .await
            .unwrap()
            .calls
            .len(),
        5
    );
}

#[tokio::test(start_paused = true)]
async fn an_implicit_run_gives_way_when_it_is_finished_or_idle() {
    let bench = desk("max_calls: 1").await;
    let call = async |session: &str, tool, text| {
        verdict(
            &bench
                .engine
                .call(CallRequest {
                    run: Some(RunName::Implicit {
                        session: session.into(),
                    }),
                    ..request(tool, text)
                })
                .await,
        )
    };
    assert_eq!(
        [call("s", "look", "{}").await, call("t", "look", "{}").await],
        ["succeeded"; 2]
    );
    pass("9m").await;
    assert_eq!(call("s", "look", "{}").await, "refused run_budget_spent");
    pass("1m").await;
    assert_eq!(
        call("s", "pay", KEY).await,
        "succeeded",
        "a refusal does not keep a run alive"
    );
    assert_eq!(
        [
            call("s", "finish_run", r#"{"message":"PAID: yes"}"#).await,
            call("s", "finish_run", r#"{"message":"PAID: yes"}"#).await
        ],
        ["succeeded"; 2]
    );
    assert_eq!(call("s", "look", "{}").await, "succeeded");
    assert_eq!(
        call("s", "finish_run", r#"{"message":"PAID: again"}"#).await,
        "refused outcome_unsupported"
    );
}

#[tokio::test(start_paused = true)]
async fn a_final_message_needs_an_outcome_that_the_ledger_bears_out() {
    let bench = desk("purpose: P").await;
    bench.backend.script("pay", [Step::Now(http(400, ""))]);
    bench.in_run("r", "pay", KEY).await;
    for (message, expected) in [
        ("Paid!", "outcome_missing"),
        ("So, PAID: yes", "outcome_missing"),
        ("paid: yes", "outcome_missing"),
        ("PAID: yes", "outcome_unsupported"),
        ("BROKEN: x", "outcome_unsupported"),
    ] {
        assert_eq!(finish(&bench, "r", message).await, expected, "{message}");
    }
    bench.in_run("earlier", "pay", KEY).await;
    assert_eq!(
        finish(&bench, "joiner", "PAID: yes").await,
        "outcome_unsupported"
    );
    bench.in_run("joiner", "pay", KEY).await;
    assert_eq!(
        [
            finish(&bench, "joiner", "PAID: yes").await,
            finish(&bench, "joiner", "PAID: yes").await,
            finish(&bench, "joiner", "ESCALATED: no").await
        ],
        ["accepted", "accepted", "run_closed"]
    );
    assert_eq!(
        bench
            .verdicts_in_run("joiner", &[("look", "{}"), ("pay", KEY)])
            .await,
        ["refused run_closed", "succeeded replayed"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_failed_orchestration_halts_other_writes_until_it_succeeds_or_is_resumed() {
    for (status, resumed) in [(400, false), (500, false), (400, true), (500, true)] {
        let bench = desk("purpose: P").await;
        bench.backend.script("plan", [Step::Now(http(status, ""))]);
        let verdicts = bench
            .verdicts_in_run(
                "r",
                &[
                    ("pay", KEY),
                    ("plan", "{}"),
                    ("ask", "{}"),
                    ("look", "{}"),
                    ("pay", KEY),
                ],
            )
            .await;
        assert_eq!(
            verdicts[2..],
            ["refused run_halted", "succeeded", "succeeded replayed"]
        );
        assert_eq!(
            verdict(&bench.in_run("other", "pay", r#"{"key":"o"}"#).await),
            "succeeded"
        );
        if resumed {
            assert!(
                bench
                    .engine
                    .resume_run(&run_named("r"), operator())
                    .await
                    .unwrap()
                    .halted_by
                    .is_empty()
            );
        } else {
            assert_eq!(
                verdict(&bench.in_run("r", "plan", r#"{"again":1}"#).await),
                "succeeded"
            );
        }
        assert_eq!(
            verdict(&bench.in_run("r", "pay", r#"{"key":"n"}"#).await),
            "succeeded"
        );
        assert!(
            bench
                .engine
                .resume_run(&run_named("r"), operator())
                .await
                .is_err()
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_halt_outlasts_a_success_in_another_run_and_a_denied_repeat() {
    let plan = |approval| {
        write(
            "plan",
            &format!("{KEYED}, role: orchestration, approval: {approval}"),
        ) + &write("pay", "title: P")
    };
    let bench = Bench::new(&plan("never")).await;
    bench.backend.script("plan", [Step::Now(http(400, ""))]);
    for run in ["a", "b"] {
        bench.in_run(run, "plan", KEY).await;
    }
    assert_eq!(
        bench
            .verdicts_in_run("a", &[("pay", "{}"), ("plan", KEY), ("pay", "{}")])
            .await,
        ["refused run_halted", "succeeded replayed", "succeeded"]
    );

    let bench = Bench::new(&plan("always")).await;
    bench.backend.script("plan", [Step::Now(http(400, ""))]);
    for decision in [Action::Approve, Action::Deny] {
        bench
            .decide(&bench.in_run("a", "plan", KEY).await.id, decision)
            .await;
        assert_eq!(
            verdict(&bench.in_run("a", "pay", "{}").await),
            "refused run_halted"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn an_approval_does_not_send_a_write_into_a_halted_run() {
    let bench = desk("purpose: P").await;
    let pending = bench.in_run("r", "ask", "{}").await;
    bench.backend.script("plan", [Step::Now(http(400, ""))]);
    bench.in_run("r", "plan", "{}").await;
    assert_eq!(
        bench.decide(&pending.id, Action::Approve).await,
        "refused run_halted"
    );
}
