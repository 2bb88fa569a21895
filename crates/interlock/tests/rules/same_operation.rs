//! Keys and identities.

use futures_util::future::join_all;
use interlock_contract::Digest;
use interlock_engine::{CallRequest, Caller, RequestKey};

use crate::bench::{Bench, KEYED, Step, give_up_after, http, pass, read, request, verdict, write};

const REFUND: &str = "input: { required: [key] }, idempotency: { key: key, identity: [order], ignore: [reason], window: 1h }";

#[tokio::test(start_paused = true)]
async fn an_equal_repeat_is_the_first_calls_answer() {
    let bench = Bench::new(&write("refund", REFUND)).await;
    let first = bench
        .call(
            "refund",
            r#"{"key":"a","order":"A1","cents":100,"reason":"broken"}"#,
        )
        .await;
    for repeat in [
        r#"{"cents":1.0e2,"order":"A\u0031","key":"a"}"#,
        r#"{"key":"b","order":"A1","cents":100,"reason":"it came broken"}"#,
    ] {
        let answer = bench.another_node().await.call("refund", repeat).await;
        assert_eq!(
            (verdict(&answer).as_str(), &answer.id, &answer.output),
            ("succeeded replayed", &first.id, &first.output)
        );
    }
    assert_eq!(bench.backend.sends("refund"), 1);
}

#[tokio::test(start_paused = true)]
async fn other_arguments_conflict_by_name_and_never_by_value() {
    let bench = Bench::new(&write("refund", REFUND)).await;
    bench
        .call(
            "refund",
            r#"{"key":"a","order":"A1","cents":18446744073709551616,"iban":"SECRET"}"#,
        )
        .await;
    let conflicts = [
        (
            r#"{"key":"b","order":"A1","cents":18446744073709551617}"#,
            r#"["cents","iban"]"#,
        ),
        (
            r#"{"key":"a","order":"A2","cents":18446744073709551616,"iban":"SECRET"}"#,
            r#"["order"]"#,
        ),
    ];
    for (text, names) in conflicts {
        let answer = bench.call("refund", text).await;
        assert_eq!(verdict(&answer), "refused idempotency_conflict");
        let shown = answer.to_json().into_string();
        assert!(
            shown.contains(names) && !shown.contains("SECRET") && !shown.contains("1844674"),
            "{shown}"
        );
    }
    assert_eq!(
        bench.verdict("refund", r#"{"key":"b","order":"A3"}"#).await,
        "succeeded",
        "a conflict binds no key"
    );
}

#[tokio::test(start_paused = true)]
async fn an_identity_lasts_for_its_window_and_every_key_for_the_retention() {
    let bench = Bench::new(&(write("refund", REFUND) + "retention: 3h")).await;
    let with_key = async |key: &str| {
        bench
            .call("refund", &format!(r#"{{"key":"{key}","order":"A1"}}"#))
            .await
    };
    let first = with_key("made").await;
    pass("59m").await;
    assert_eq!(with_key("joined").await.id, first.id);
    pass("2m").await;
    let second = with_key("new").await;
    assert_eq!(verdict(&second), "succeeded");
    pass("170m").await;
    assert_eq!(
        [with_key("made").await.id, with_key("joined").await.id],
        [first.id.clone(), first.id],
        "a key comes before the identity"
    );
    pass("4h").await;
    assert_eq!(verdict(&with_key("made").await), "succeeded");
}

#[tokio::test(start_paused = true)]
async fn a_reload_that_cuts_the_retention_prunes_at_once() {
    let tools = write("refund", REFUND);
    let bench = Bench::new(&tools).await;
    let id = bench.call("refund", r#"{"key":"a","order":1}"#).await.id;
    pass("125m").await;
    assert!(bench.engine.find(&id).await.is_ok());
    bench.reload(&(tools + "retention: 2h")).await;
    pass("1s").await;
    assert!(bench.engine.find(&id).await.is_err());
}

#[tokio::test(start_paused = true)]
async fn a_call_inside_its_window_outlives_the_retention() {
    let bench = Bench::new(&(write("refund", REFUND) + "retention: 1m")).await;
    bench.call("refund", r#"{"key":"a","order":1}"#).await;
    pass("50m").await;
    assert_eq!(
        bench.verdict("refund", r#"{"key":"b","order":1}"#).await,
        "succeeded replayed"
    );
}

#[tokio::test(start_paused = true)]
async fn an_operation_belongs_to_a_tenant_and_a_tool_and_to_no_agent() {
    let tools = [write("refund", REFUND), write("charge", REFUND)].concat();
    let bench = Bench::new(&(tools + "agents: { a: { tools: ['*'] }, b: { tools: ['*'] } }")).await;
    let cases = [
        ("acme", "a", "refund", false),
        ("acme", "b", "refund", true),
        ("other", "a", "refund", false),
        ("acme", "a", "charge", false),
    ];
    for (tenant, agent, tool, replayed) in cases {
        let answer = bench
            .engine
            .call(CallRequest::new(
                Caller::anonymous(tenant, agent),
                tool,
                r#"{"key":"k","order":1}"#,
            ))
            .await;
        assert_eq!(
            (answer.error, answer.replayed),
            (None, replayed),
            "{tenant} {agent} {tool}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn bound_values_count_and_are_not_named() {
    let tools = write(
        "refund",
        &format!("{KEYED}, bind: {{ desk: caller.agent }}"),
    );
    let bench =
        Bench::new(&(tools + "agents: { a: { tools: [refund] }, b: { tools: [refund] } }")).await;
    let by = async |agent| {
        bench
            .engine
            .call(CallRequest::new(
                Caller::anonymous("acme", agent),
                "refund",
                r#"{"key":"k"}"#,
            ))
            .await
    };
    by("a").await;
    let answer = by("b").await;
    assert_eq!(verdict(&answer), "refused idempotency_conflict");
    assert!(!answer.to_json().as_str().contains("desk"));
}

#[tokio::test(start_paused = true)]
async fn identity_all_is_every_compared_argument_and_null_is_no_way_round_it() {
    let bench = Bench::new(&write(
        "mail",
        "idempotency: { identity: all, ignore: [trace] }",
    ))
    .await;
    let texts = [
        r#"{"to":"a","trace":1}"#,
        r#"{"to":"a","trace":2}"#,
        r#"{"to":"b"}"#,
        r#"{"to":"a","cc":null}"#,
    ];
    let mut verdicts = Vec::new();
    for text in texts {
        verdicts.push(bench.verdict("mail", text).await);
    }
    assert_eq!(
        verdicts,
        [
            "succeeded",
            "succeeded replayed",
            "succeeded",
            "refused idempotency_conflict"
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn a_changed_contract_still_knows_its_operations() {
    let bench = Bench::new(&write("refund", "idempotency: { identity: [order, line] }")).await;
    bench
        .call("refund", r#"{"order":1,"line":2,"reason":"a"}"#)
        .await;
    let changed = bench
        .with_catalog(&write(
            "refund",
            "version: 2.0.0, idempotency: { identity: [line, order], ignore: [reason] }",
        ))
        .await;
    assert_eq!(
        changed
            .verdict("refund", r#"{"order":1,"line":2,"reason":"b"}"#)
            .await,
        "succeeded replayed"
    );
}

#[tokio::test(start_paused = true)]
async fn twins_wait_for_the_first_and_share_its_answer_even_if_it_fails() {
    let bench = Bench::new(&write("refund", REFUND)).await;
    let nodes = [bench.another_node().await, bench.another_node().await];
    for (order, status, ends) in [(1, 200, "succeeded"), (2, 400, "failed")] {
        bench
            .backend
            .script("refund", [Step::After("20s", http(status, "{}"))]);
        let texts: Vec<_> = (0..16)
            .map(|twin| format!(r#"{{"key":"{order}-{twin}","order":{order}}}"#))
            .collect();
        let answers = join_all(
            texts
                .iter()
                .enumerate()
                .map(|(twin, text)| nodes[twin % 2].call("refund", text)),
        )
        .await;
        assert!(
            answers
                .iter()
                .all(|answer| answer.id == answers[0].id && answer.status.name() == ends)
        );
        assert_eq!(
            (
                answers.iter().filter(|answer| answer.replayed).count(),
                bench.backend.sends("refund")
            ),
            (15, order)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_call_blocks_nothing_and_its_equal_repeat_keeps_its_id() {
    let bench = Bench::new(&write("refund", REFUND)).await;
    bench.backend.script(
        "refund",
        [400, 400, 400].map(|status| Step::Now(http(status, ""))),
    );
    let first = bench
        .call("refund", r#"{"key":"a","order":1,"cents":1}"#)
        .await;
    let other = bench
        .call("refund", r#"{"key":"a","order":1,"cents":2}"#)
        .await;
    bench
        .call("refund", r#"{"key":"b","order":1,"cents":1}"#)
        .await;
    let again = bench
        .call("refund", r#"{"key":"c","order":1,"cents":1}"#)
        .await;
    assert_eq!((verdict(&again).as_str(), again.attempts), ("succeeded", 1));
    let ids: Vec<_> = bench
        .backend
        .sent()
        .into_iter()
        .map(|sent| sent.call_id)
        .collect();
    assert_eq!(
        ids,
        [&first.id, &other.id, &first.id, &first.id].map(String::clone)
    );
    assert_ne!(first.id, other.id);
    assert_eq!(
        bench
            .verdict("refund", r#"{"key":"a","order":1,"cents":2}"#)
            .await,
        "refused idempotency_conflict"
    );
}

#[tokio::test(start_paused = true)]
async fn a_failed_key_does_not_get_round_an_identity_that_was_taken_since() {
    let bench = Bench::new(&write("refund", REFUND)).await;
    bench.backend.script("refund", [Step::Now(http(400, ""))]);
    bench
        .call("refund", r#"{"key":"a","order":1,"cents":1}"#)
        .await;
    bench
        .call("refund", r#"{"key":"b","order":1,"cents":2}"#)
        .await;
    assert_eq!(
        bench
            .verdict("refund", r#"{"key":"a","order":1,"cents":1}"#)
            .await,
        "refused idempotency_conflict"
    );
}

#[tokio::test(start_paused = true)]
async fn a_client_that_times_out_and_sends_again_gets_the_one_result() {
    for rules in [KEYED, "idempotency: none"] {
        let bench = Bench::new(&write("pay", rules)).await;
        bench
            .backend
            .script("pay", [Step::After("8s", http(200, r#""paid""#))]);
        give_up_after("5s", bench.call("pay", r#"{"key":"k"}"#)).await;
        let second = bench.call("pay", r#"{"key":"k"}"#).await;
        assert_eq!(
            (
                verdict(&second).as_str(),
                second.output.unwrap().text().as_ref()
            ),
            ("succeeded replayed", "paid")
        );
        assert_eq!(bench.backend.sends("pay"), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_repeated_request_key_sends_nothing_again_whatever_the_first_answer_was() {
    let bench = Bench::new(&[write("pay", "title: P"), read("find", "title: F")].concat()).await;
    let keyed = async |key: &str, tool: &str, text: &str| {
        let request_key = Some(RequestKey {
            key: key.into(),
            content: Digest::of(&[tool, text]),
            part: None,
        });
        bench
            .engine
            .call(CallRequest {
                request_key,
                ..request(tool, text)
            })
            .await
    };
    bench.backend.script("pay", [Step::Now(http(400, ""))]);
    for (key, tool, text) in [
        ("failed", "pay", "{}"),
        ("write", "pay", "{}"),
        ("read", "find", "{}"),
        ("refused", "pay", "{"),
    ] {
        let (first, second) = (keyed(key, tool, text).await, keyed(key, tool, text).await);
        assert_eq!(
            (second.id, second.output, second.error, second.replayed),
            (first.id, first.output, first.error, true),
            "{key}"
        );
    }
    assert_eq!(
        verdict(&keyed("write", "pay", r#"{"other":1}"#).await),
        "refused idempotency_conflict"
    );
    assert_eq!(bench.backend.sent().len(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_key_that_two_calls_came_to_share_replays_each() {
    let bench = Bench::new(&write("refund", REFUND)).await;
    bench.backend.script("refund", [Step::Now(http(400, ""))]);
    let texts = [
        r#"{"key":"a","order":1}"#,
        r#"{"key":"a","order":2}"#,
        r#"{"key":"b","order":1}"#,
    ];
    let verdicts = bench
        .verdicts_in_run("r", &[0, 1, 2, 1, 0].map(|text| ("refund", texts[text])))
        .await;
    assert_eq!(
        verdicts[1..],
        [
            "succeeded",
            "succeeded",
            "succeeded replayed",
            "succeeded replayed"
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn a_value_bound_from_the_id_or_the_key_is_not_compared_and_follows_the_id() {
    let rules = "input: { required: [key] }, idempotency: { key: key, identity: all }, bind: { id: call.id, theirs: \"args['key']\" }";
    let bench = Bench::new(&write("pay", rules)).await;
    bench.backend.script("pay", [Step::Now(http(400, ""))]);
    let first = bench.call("pay", r#"{"key":"a"}"#).await;
    assert_eq!(
        [
            bench.verdict("pay", r#"{"key":"b"}"#).await,
            bench.verdict("pay", r#"{"key":"c"}"#).await
        ],
        ["succeeded", "succeeded replayed"]
    );
    assert_eq!(
        bench.backend.sent()[1].arguments,
        format!(r#"{{"id":"{}","theirs":"b"}}"#, first.id)
    );
}

#[tokio::test(start_paused = true)]
async fn a_reported_call_that_succeeds_late_has_its_key_again() {
    let bench = Bench::new(&write(
        "pay",
        &format!("{KEYED}, on_unknown: report, timeout: 1s"),
    ))
    .await;
    bench.backend.script(
        "pay",
        [Step::After("9s", http(200, "{}")), Step::Now(http(429, ""))],
    );
    for _ in 0..2 {
        bench.call("pay", r#"{"key":"a"}"#).await;
    }
    pass("10s").await;
    assert_eq!(
        bench.verdict("pay", r#"{"key":"a"}"#).await,
        "succeeded replayed"
    );
}
