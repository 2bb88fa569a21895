//! Budgets: what is reserved, what comes back, and who may pass one.

use interlock_engine::{Action, CallRequest, Caller, Report};

use crate::bench::{Bench, Step, http, operator, pass, request, resolved, verdict, write};

async fn spending(budget: &str, fields: &str) -> Bench {
    let pay = write(
        "pay",
        &format!("spends: {{ all: args.n }}, rollback: {{ tool: undo }}, {fields}"),
    );
    Bench::new(&format!(
        "{pay}{}budgets: {{ all: {{ max: 10, {budget} }} }}",
        write("undo", "")
    ))
    .await
}

async fn pay(bench: &Bench, amount: &str) -> String {
    bench.verdict("pay", &format!(r#"{{"n":{amount}}}"#)).await
}

#[tokio::test(start_paused = true)]
async fn a_sum_is_exact_and_its_window_slides() {
    let bench = spending("per: 1h", "").await;
    assert_eq!(pay(&bench, "9.7").await, "succeeded");
    pass("30m").await;
    for amount in ["0.1", "0.2", "0"] {
        assert_eq!(pay(&bench, amount).await, "succeeded");
    }
    assert_eq!(pay(&bench, "0.01").await, "refused budget_exceeded");
    pass("30m").await;
    let error = bench.call("pay", r#"{"n":9.8}"#).await.error.unwrap();
    assert_eq!(
        error.details.unwrap().as_str(),
        r#"{"budget":"all","scope":"tenant","left":9.7}"#
    );
    assert_eq!(pay(&bench, "9.7").await, "succeeded");
    for amount in ["-1", "\"1\"", "null", "1e30"] {
        assert_eq!(
            pay(&bench, amount).await,
            "refused check_failed",
            "{amount}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn an_amount_stays_while_unknown_and_comes_back_with_no_effect() {
    let bench = spending("per: 1h", "").await;
    let lost = Report::NoAnswer {
        reason: "reset".into(),
    };
    bench
        .backend
        .script("pay", [Step::Now(http(400, "")), Step::Now(lost)]);
    assert_eq!(pay(&bench, "10").await, "failed upstream_error");
    let unknown = bench.call("pay", r#"{"n":9}"#).await;
    assert_eq!(pay(&bench, "8").await, "refused budget_exceeded");
    bench.decide(&unknown.id, resolved(false)).await;
    let paid = bench.call("pay", r#"{"n":8}"#).await;
    assert_eq!(pay(&bench, "7").await, "refused budget_exceeded");
    bench.engine.roll_back(&paid.id, operator()).await.unwrap();
    assert_eq!(pay(&bench, "10").await, "succeeded");
}

#[tokio::test(start_paused = true)]
async fn a_late_answer_takes_the_amount_again() {
    let bench = spending("per: 1h", "timeout: 1s").await;
    bench
        .backend
        .script("pay", [Step::After("1m", http(200, ""))]);
    let unknown = bench.call("pay", r#"{"n":9}"#).await;
    bench.decide(&unknown.id, resolved(false)).await;
    pass("2m").await;
    assert_eq!(pay(&bench, "2").await, "refused budget_exceeded");
}

#[tokio::test(start_paused = true)]
async fn a_pending_call_holds_nothing_and_its_approval_passes_no_budget() {
    for (over, expected) in [
        ("refuse", "refused budget_exceeded"),
        ("approval", "pending approval_required"),
    ] {
        let bench = spending(
            &format!("per: 1h, over: {over}"),
            "approval: { when: args.n > 5 }",
        )
        .await;
        let pending = bench.call("pay", r#"{"n":8}"#).await;
        let seen = bench.engine.find(&pending.id).await.unwrap().admitted_at;
        assert_eq!(pay(&bench, "5").await, "succeeded");
        assert_eq!(bench.decide(&pending.id, Action::Approve).await, expected);
        assert_eq!(bench.backend.sends("pay"), 1);
        // A second click on the same page has not seen the new reason.
        assert!(
            bench
                .engine
                .decide_on(&pending.id, seen, Action::Approve, operator())
                .await
                .is_err()
        );
        if over == "approval" {
            assert_eq!(
                bench.decide(&pending.id, Action::Approve).await,
                "succeeded"
            );
            assert_eq!(pay(&bench, "1").await, "pending approval_required");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn each_scope_has_its_own_sum() {
    let callers = [
        ("acme", "ann", "r1"),
        ("acme", "ann", "r2"),
        ("acme", "bob", "r1"),
        ("zeta", "ann", "r1"),
    ];
    for (scope, expected) in [
        ("run", 4),
        ("subject, per: 1h", 3),
        ("tenant, per: 1h", 2),
        ("global, per: 1h", 1),
    ] {
        let bench = spending(&format!("scope: {scope}"), "").await;
        for (tenant, subject, run) in [callers, callers].concat() {
            let caller = Caller {
                subject: subject.into(),
                ..Caller::anonymous(tenant, "default")
            };
            let run = Some(interlock_engine::RunName::Named(run.into()));
            let answer = bench
                .engine
                .call(CallRequest {
                    caller,
                    run,
                    ..request("pay", r#"{"n":6}"#)
                })
                .await;
            let tells_what_is_left = answer.to_json().as_str().contains("left");
            assert_eq!(
                tells_what_is_left,
                expected > 1 && verdict(&answer) != "succeeded"
            );
        }
        assert_eq!(bench.backend.sends("pay"), expected, "{scope}");
    }
}
