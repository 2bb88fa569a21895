//! The `tools` and `calls` routes, and the probes.

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;

use crate::support::{Backend, Project, verdict};

#[path = "../crates/json/tests/generate/mod.rs"]
mod generate;

const CALLS: &str = "POST /v1/agents/default/calls";

#[tokio::test]
async fn no_prefix_of_an_object_reaches_the_tool_and_the_whole_arrives_with_its_digits() {
    let backend = Backend::start().await;
    let project = Project::with_catalog(&backend.catalog(""));
    let gateway = project.serve().await;
    let mut runner = TestRunner::deterministic();
    for number in 0..100 {
        let sample = generate::object().new_tree(&mut runner).unwrap().current();
        for (cut, _) in sample.written.char_indices().skip(1).step_by(23) {
            assert_eq!(
                verdict(
                    &gateway
                        .call("default", "echo", &sample.written[..cut])
                        .await
                ),
                "refused arguments_truncated"
            );
        }
        // By turns as an object, as the model's text, and over MCP.
        let (route, body) = match number % 3 {
            0 => (
                CALLS,
                format!(r#"{{"tool":"echo","arguments":{}}}"#, sample.written),
            ),
            1 => (
                CALLS,
                serde_json::json!({ "tool": "echo", "arguments": sample.written }).to_string(),
            ),
            _ => (
                "POST /mcp",
                crate::support::StdioSession::tool_call(1, "echo", &sample.written),
            ),
        };
        let answer = gateway.send(route, &[], body).await.text;
        assert_eq!(
            (backend.seen().len(), &backend.seen()[number].body),
            (number + 1, &sample.compact)
        );
        assert!(answer.contains(&sample.compact), "{answer}");
    }
}

#[tokio::test]
async fn a_call_that_could_be_read_gets_200_and_an_answer() {
    let backend = Backend::start().await;
    let project = Project::with_catalog(&backend.catalog(""));
    let gateway = project.serve().await;
    let cases = [
        (
            r#"{"tool":"echo","arguments":{"amount":1,"amount":9999}}"#,
            "refused arguments_malformed",
        ),
        (
            r#"{"tool":"echo","arguments":"{\"a\":\"\ud83d\"}"}"#,
            "refused arguments_malformed",
        ),
        (
            r#"{"tool":"echo","arguments":[1]}"#,
            "refused arguments_malformed",
        ),
        (
            r#"{"tool":"echo","arguments":{},"stop_reason":"length"}"#,
            "refused arguments_truncated",
        ),
        (r#"{"tool":"ecko","arguments":{}}"#, "refused unknown_tool"),
        (
            &format!(
                r#"{{"tool":"echo","arguments":{{"a":{}{}}}}}"#,
                "[".repeat(50_000),
                "]".repeat(50_000)
            ),
            "refused arguments_too_large",
        ),
        (
            &format!(
                r#"{{"tool":"echo","arguments":{{"a":"{}"}}}}"#,
                "x".repeat(4 << 20)
            ),
            "refused arguments_too_large",
        ),
    ];
    for (body, expected) in cases {
        let response = gateway.send(CALLS, &[], body).await;
        assert_eq!(
            (response.status, verdict(&response.json()).as_str()),
            (200, expected),
            "{body:.100}"
        );
    }
    assert!(backend.seen().is_empty());

    let digits = r#"{"id":18446744073709551617,"price":10.10,"e":1E2}"#;
    let response = gateway
        .send(
            CALLS,
            &[],
            format!(r#"{{"tool":"echo","arguments":{digits},"stop_reason":null}}"#),
        )
        .await;
    assert_eq!(backend.seen()[0].body, digits);
    assert!(
        response.text.ends_with(&format!(
            r#""tool":"echo","status":"succeeded","replayed":false,"attempts":1,"result":{digits}}}"#
        )),
        "{response:?}"
    );
}

#[tokio::test]
async fn a_bad_request_gets_a_problem_and_sends_nothing() {
    let backend = Backend::start().await;
    let project = Project::with_catalog(&backend.catalog("limits: { argument_bytes: 1000 }"));
    let gateway = project.serve().await;
    let (call, huge) = (
        r#"{"tool":"echo","arguments":{}}"#.as_bytes(),
        vec![b' '; 8 << 20],
    );
    let cases: [(_, &[_], &[u8], _); 17] = [
        (CALLS, &[("Interlock-Tennant", "a")], call, 400),
        (CALLS, &[], br#"{"tool":"echo","arguments":{"#, 400),
        (CALLS, &[], br#"{"arguments":{}}"#, 400),
        (CALLS, &[], br#"{"tool":"echo","tool":"echo"}"#, 400),
        (
            CALLS,
            &[],
            br#"{"tool":"echo","arguments":{},"stopReason":"length"}"#,
            400,
        ),
        (
            CALLS,
            &[],
            b"{\"tool\":\"echo\",\"arguments\":{\"a\":\"\xff\"}}",
            400,
        ),
        (CALLS, &[], &huge, 413),
        (CALLS, &[("Interlock-Tenant", "")], call, 400),
        (
            CALLS,
            &[("Interlock-Tenant", "a"), ("Interlock-Tenant", "b")],
            call,
            400,
        ),
        (CALLS, &[("Host", "shop.example")], call, 403),
        (
            CALLS,
            &[("Origin", "http://localhost.shop.example")],
            call,
            403,
        ),
        ("POST /mcp", &[("Origin", "null")], call, 403),
        (
            "POST /v1/agents/default/calls?stop_reason=length",
            &[],
            call,
            400,
        ),
        ("POST /v1/agents/other/calls", &[], call, 404),
        (
            "GET /v1/agents/default/tools?format=unheard-of",
            &[],
            b"",
            400,
        ),
        ("GET /v1/agents/default/calls", &[], b"", 405),
        ("GET /nothing", &[], b"", 404),
    ];
    for (route, headers, body, status) in cases {
        let response = gateway.send(route, headers, body).await;
        assert_eq!(
            (
                response.status,
                response.headers["content-type"].to_str().unwrap()
            ),
            (status, "application/problem+json"),
            "{route} {response:?}"
        );
        assert!(response.json()["detail"].is_string());
    }
    assert!(backend.seen().is_empty());
    for probe in ["GET /healthz", "GET /readyz"] {
        assert_eq!(
            gateway
                .send(probe, &[("Origin", "http://localhost:3000")], "")
                .await
                .status,
            200
        );
    }
}

#[tokio::test]
async fn a_repeated_idempotency_key_header_sends_nothing_again() {
    let backend = Backend::start().await;
    let project = Project::with_catalog(&backend.catalog(""));
    let mut answers = Vec::new();
    for tenant in ["a", "a", "b"] {
        let gateway = project.serve().await;
        answers.push(
            gateway
                .call_with(
                    &[("Idempotency-Key", "1"), ("Interlock-Tenant", tenant)],
                    "default",
                    "echo",
                    "{}",
                )
                .await,
        );
    }
    assert!(answers[0]["id"] == answers[1]["id"] && answers[0]["id"] != answers[2]["id"]);
    assert_eq!(backend.seen().len(), 2);
}
