//! Rollback of a call and of a run, and `release`.

use interlock_engine::{Action, Status};

use crate::bench::{Bench, KEYED, Step, http, operator, pass, resolved, run_named, verdict, write};

async fn desk() -> Bench {
    let pay = write(
        "pay",
        "input: { required: [key] }, idempotency: { key: key, identity: [order] }, rollback: { tool: undo, arguments: { n: result.n } }",
    );
    Bench::new(
        &[
            pay,
            write("undo", &format!("{KEYED}, approval: always")),
            write("mail", "title: M"),
        ]
        .concat(),
    )
    .await
}

fn pay(key: &str, order: u32) -> String {
    format!(r#"{{"key":"{key}","order":{order}}}"#)
}

async fn roll_back(bench: &Bench, id: &str) -> String {
    let undone = bench.engine.roll_back(id, operator()).await;
    undone.map_or_else(
        |refusal| refusal.to_string(),
        |(call, compensation)| {
            format!(
                "{}, by a call that is {}",
                call.status.name(),
                compensation.status.name()
            )
        },
    )
}

#[tokio::test(start_paused = true)]
async fn a_rollback_runs_once_needs_no_approval_and_frees_the_identity_but_not_the_key() {
    let bench = desk().await;
    let (id, other_node) = (
        bench.call("pay", &pay("a", 1)).await.id,
        bench.another_node().await,
    );
    bench
        .backend
        .script("undo", [Step::After("1s", http(200, "{}"))]);
    let both = tokio::join!(roll_back(&bench, &id), roll_back(&other_node, &id));
    assert_eq!(
        <[String; 2]>::from(both),
        ["rolled_back, by a call that is succeeded"; 2]
    );
    assert!(
        roll_back(&bench, &id)
            .await
            .contains("The call is rolled_back")
    );
    assert!(
        roll_back(&bench, &bench.backend.sent()[1].call_id)
            .await
            .contains("itself a compensation")
    );
    assert_eq!(
        (
            bench.backend.sends("undo"),
            bench.backend.sent()[1].arguments.as_str()
        ),
        (1, r#"{"n":1}"#)
    );
    assert_eq!(
        [
            bench.verdict("pay", &pay("a", 1)).await,
            bench.verdict("pay", &pay("b", 1)).await
        ],
        ["rolled_back replayed rolled_back", "succeeded"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_call_stands_until_its_compensation_is_known_to_have_succeeded() {
    let bench = desk().await;
    let id = bench.call("pay", &pay("a", 1)).await.id;
    bench
        .backend
        .script("undo", [Step::Now(http(400, "")), Step::Now(http(500, ""))]);
    for compensation in ["failed", "unknown", "unknown"] {
        assert_eq!(
            roll_back(&bench, &id).await,
            format!("succeeded, by a call that is {compensation}")
        );
    }
    assert_eq!(
        (
            bench.verdict("pay", &pay("b", 1)).await.as_str(),
            bench.backend.sends("undo")
        ),
        ("succeeded replayed", 2)
    );
    bench
        .decide(&bench.backend.sent()[1].call_id, resolved(true))
        .await;
    assert_eq!(bench.status_of(&id).await, Status::RolledBack);
}

#[tokio::test(start_paused = true)]
async fn an_equal_call_from_before_is_not_taken_for_the_compensation() {
    let tools = [
        write("on", "rollback: { tool: 'off' }"),
        write("off", "idempotency: { identity: all }"),
    ]
    .concat();
    let bench = Bench::new(&tools).await;
    bench.call("off", "{}").await;
    pass("1s").await;
    assert_eq!(
        roll_back(&bench, &bench.call("on", "{}").await.id).await,
        "succeeded, by a call that is refused"
    );
}

#[tokio::test(start_paused = true)]
async fn release_frees_the_identity_of_a_call_that_succeeded() {
    let bench = desk().await;
    let id = bench.call("pay", &pay("a", 1)).await.id;
    assert_eq!(
        [
            bench.decide(&id, Action::Release).await,
            bench.decide(&id, Action::Release).await
        ],
        ["succeeded", "The call is already released."]
    );
    bench.backend.script("pay", [Step::Now(http(500, ""))]);
    let second = bench.call("pay", &pay("b", 1)).await;
    assert_eq!(
        [verdict(&second), bench.verdict("pay", &pay("a", 1)).await],
        ["unknown outcome_unknown", "succeeded replayed"]
    );
    assert!(
        bench
            .decide(&second.id, Action::Release)
            .await
            .starts_with("The call is unknown")
    );
}

#[tokio::test(start_paused = true)]
async fn a_run_is_undone_newest_first_up_to_what_cannot_be() {
    for obstacle in ["none", "irreversible", "unknown", "failed"] {
        let bench = desk().await;
        bench.in_run("another run", "pay", &pay("theirs", 9)).await;
        bench.in_run("r", "pay", &pay("a", 1)).await;
        bench.backend.script(
            "pay",
            [
                Step::Now(http(
                    if obstacle == "unknown" { 500 } else { 200 },
                    r#"{"n":3}"#,
                )),
                Step::Now(http(400, "")),
            ],
        );
        bench.in_run("r", "pay", &pay("b", 2)).await;
        if obstacle == "irreversible" {
            bench.in_run("r", "mail", "{}").await;
        }
        bench
            .verdicts_in_run(
                "r",
                &[
                    ("pay", &pay("fails", 3)),
                    ("pay", &pay("c", 4)),
                    ("pay", &pay("theirs", 9)),
                ],
            )
            .await;
        bench.backend.script(
            "undo",
            [
                Step::Now(http(200, "{}")),
                Step::Now(http(if obstacle == "failed" { 400 } else { 200 }, "{}")),
            ],
        );

        let undone = bench
            .engine
            .roll_back_run(&run_named("r"), operator())
            .await
            .unwrap();
        let undos: Vec<_> = bench
            .backend
            .sent()
            .into_iter()
            .filter(|sent| sent.tool == "undo")
            .map(|sent| sent.arguments)
            .collect();
        let (sent, standing) = match obstacle {
            "none" => (3, 0),
            "irreversible" => (1, 3),
            "unknown" => (1, 2),
            _ => (2, 2),
        };
        assert_eq!(
            (&undos[..], undone.standing.len()),
            (
                &[5, 3, 2].map(|n| format!(r#"{{"n":{n}}}"#))[..sent],
                standing
            ),
            "{obstacle}"
        );
        assert_eq!(
            undone
                .stopped_because
                .is_some_and(|why| why.contains(obstacle)),
            obstacle != "none"
        );
        if obstacle == "none" {
            assert!(
                bench
                    .engine
                    .roll_back_run(&run_named("r"), operator())
                    .await
                    .unwrap()
                    .rolled_back
                    .is_empty()
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_gated_call_counts_from_when_it_was_sent() {
    let tools = [
        write(
            "on",
            "approval: { when: has(args.gated) }, rollback: { tool: 'off', arguments: { n: result.n } }",
        ),
        write("off", "idempotency: { identity: all }"),
    ];
    let bench = Bench::new(&tools.concat()).await;
    let gated = bench.in_run("r", "on", r#"{"gated":true}"#).await.id;
    pass("1s").await;
    bench.verdicts_in_run("r", &[("on", "{}")]).await;
    bench
        .verdicts_in_run("other", &[("off", r#"{"n":2}"#)])
        .await;
    bench.decide(&gated, Action::Approve).await;
    let undone = bench
        .engine
        .roll_back_run(&run_named("r"), operator())
        .await
        .unwrap();
    assert_eq!(
        (undone.rolled_back.len(), &undone.standing[0].id),
        (0, &gated),
        "it is the newest, and the earlier `off` did not undo it"
    );
}
