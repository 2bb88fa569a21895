//! `fallback`, `follow`, `already_done` and `releases`.

use interlock_engine::{Report, Status};

use crate::bench::{Bench, Step, http, operator, pass, read, resolved, verdict, write};

const FOLLOW: &str = "timeout: 5s, idempotency: { identity: all, idempotent: true }, on_unknown: retry, retry: { errors: [not_applied] },
    follow: { when: response.status == 202, tool: job, arguments: { id: result.job },
        done: \"result.state == 'done'\", failed: \"result.state == 'failed'\", every: 2s, within: 1m }";

fn lost() -> Step {
    Step::Now(Report::NoAnswer {
        reason: "reset".into(),
    })
}

async fn following(accepted: &str, states: &[&str]) -> Bench {
    let bench = Bench::new(&(read("job", "") + &write("export", FOLLOW))).await;
    bench
        .backend
        .script("export", [Step::Now(http(202, accepted))]);
    let state = |state: &&str| Step::Now(http(200, &format!(r#"{{"state":"{state}"}}"#)));
    bench.backend.script("job", states.iter().map(state));
    bench
}

#[tokio::test(start_paused = true)]
async fn an_accepted_call_ends_as_its_read_says_and_is_sent_once() {
    for (states, at_first, in_the_end) in [
        (&["queued", "done"][..], "succeeded", "succeeded"),
        (&["failed"], "failed not_applied", "failed not_applied"),
        (
            &["queued", "queued", "queued", "queued", "done"],
            "running still_running",
            "succeeded",
        ),
        (&[], "running still_running", "unknown outcome_unknown"),
    ] {
        let bench = following(r#"{"job":7}"#, states).await;
        let answer = bench.call("export", "{}").await;
        assert_eq!(verdict(&answer), at_first);
        pass("10m").await;
        let ended = bench.engine.find(&answer.id).await.unwrap();
        assert_eq!(
            (&*verdict(&ended.answer()), bench.backend.sends("export")),
            (in_the_end, 1)
        );
        assert_eq!(bench.backend.sent().pop().unwrap().arguments, r#"{"id":7}"#);
        assert!(
            bench
                .backend
                .gaps()
                .iter()
                .all(|gap| (2000..=2500).contains(gap)),
            "{:?}",
            bench.backend.gaps()
        );
    }
}

#[tokio::test(start_paused = true)]
async fn another_gateway_follows_on_and_a_twin_joins() {
    let bench = following(r#"{"job":7}"#, &["queued", "done"]).await;
    bench.crash_during("1s", "export", "{}").await;
    let other = bench.another_node().await;
    let answer = other.call("export", "{}").await;
    assert_eq!(verdict(&answer), "succeeded replayed");
    assert_eq!(answer.output.unwrap().text(), r#"{"state":"done"}"#);
}

#[tokio::test(start_paused = true)]
async fn an_acceptance_that_names_no_job_is_held() {
    let bench = following("{}", &[]).await;
    assert_eq!(
        bench.verdict("export", "{}").await,
        "unknown outcome_unknown"
    );
    pass("1m").await;
    assert_eq!(bench.backend.sent().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_read_tries_each_fitting_fallback_once_after_its_retries() {
    let run = "run: { plugin: web, http: GET /a }";
    let fallback = |code| format!("{{ errors: [{code}], {run} }}");
    let fallbacks = ["upstream_timeout", "upstream_error", "upstream_error"]
        .map(fallback)
        .join(", ");
    let fields = format!(
        "{run}, retry: {{ errors: [upstream_error], max_attempts: 2 }}, fallback: [{fallbacks}]"
    );
    let bench = Bench::new(
        &(read("get", &fields) + "plugins: { web: { http: { base_url: 'http://web' } } }"),
    )
    .await;
    for tool in ["get", "get", "get/1"] {
        bench.backend.script(tool, [Step::Now(http(500, ""))]);
    }
    let answer = bench.call("get", "{}").await;
    assert_eq!(
        (&*verdict(&answer), answer.warnings.len()),
        ("succeeded", 2)
    );
    let sent = bench.backend.sent();
    assert_eq!(
        Vec::from_iter(sent.iter().map(|sent| &*sent.tool)),
        ["get", "get", "get/1", "get/2"]
    );
    assert!(sent.iter().all(|sent| sent.call_id == answer.id));
}

#[tokio::test(start_paused = true)]
async fn already_done_counts_only_after_doubt_and_is_not_rolled_back() {
    let fields = "idempotency: { idempotent: true }, on_unknown: retry, retry: { errors: [upstream_unreachable] },
        already_done: response.status == 404, rollback: { tool: delete }";
    let bench = Bench::new(&write("delete", fields)).await;
    let gone = || Step::Now(http(404, ""));
    let unsent = Step::Now(Report::NotSent {
        reason: "refused".into(),
    });
    bench
        .backend
        .script("delete", [unsent, gone(), lost(), gone()]);
    assert_eq!(
        bench.verdict("delete", r#"{"id":1}"#).await,
        "failed upstream_error"
    );
    let answer = bench.call("delete", r#"{"id":2}"#).await;
    assert_eq!(
        (answer.status, answer.warnings.len()),
        (Status::Succeeded, 1)
    );
    assert!(
        bench
            .engine
            .roll_back(&answer.id, operator())
            .await
            .is_err()
    );
    assert_eq!(bench.backend.sends("delete"), 4);
}

async fn labelling() -> Bench {
    let tool = |name, other| {
        let release = format!("releases: [{{ tool: {other}, identity: {{ label: args.label }} }}]");
        write(
            name,
            &format!(
                "bind: {{ owner: caller.tenant }}, idempotency: {{ identity: [owner, label] }}, {release}"
            ),
        )
    };
    Bench::new(&(tool("add", "remove") + &tool("remove", "add"))).await
}

#[tokio::test(start_paused = true)]
async fn add_remove_add_really_adds_and_a_replay_or_a_failure_frees_nothing() {
    let bench = labelling().await;
    bench.backend.script("remove", [Step::Now(http(400, ""))]);
    for (tool, label, expected) in [
        ("add", 1, "succeeded"),
        ("remove", 1, "failed upstream_error"),
        ("remove", 2, "succeeded"),
        ("add", 1, "succeeded replayed"),
        ("remove", 1, "succeeded"),
        ("remove", 1, "succeeded replayed"),
        ("add", 1, "succeeded"),
        ("add", 1, "succeeded replayed"),
        ("remove", 1, "succeeded"),
    ] {
        assert_eq!(
            bench
                .verdict(tool, &format!(r#"{{"label":{label}}}"#))
                .await,
            expected,
            "{tool} {label}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn only_what_had_succeeded_before_the_send_is_freed_also_by_a_resolution() {
    for (adds_first, expected) in [(true, "succeeded"), (false, "succeeded replayed")] {
        let bench = labelling().await;
        if adds_first {
            bench.call("add", r#"{"label":1}"#).await;
        }
        bench.backend.script("remove", [lost()]);
        let removal = bench.call("remove", r#"{"label":1}"#).await;
        bench.call("add", r#"{"label":1}"#).await;
        bench.decide(&removal.id, resolved(true)).await;
        assert_eq!(bench.verdict("add", r#"{"label":1}"#).await, expected);
    }
}
