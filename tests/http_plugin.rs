//! What the HTTP plugin sends, and what it makes of a backend that misbehaves.

use crate::support::{Backend, Project, eventually, verdict};

#[tokio::test]
async fn arguments_become_the_path_the_query_or_the_body() {
    let backend = Backend::start().await;
    let tools = "  find: { effect: read, description: F., input: { required: [id] }, run: { plugin: web, http: 'GET /things/{id}' } }
  pay:
    <<: *write
    input: { required: [id, key] }
    idempotency: { key: key, forward: { header: Idempotency-Key } }
    run: { plugin: web, http: 'PUT /things/{id}' }";
    let catalog = backend.catalog(tools).replace(
        "' } } }\ntools",
        "/v2/', headers: { Authorization: 'Bearer ${TOKEN}' } } } }\ntools",
    );
    let project = Project::with_catalog(&catalog).with_env("TOKEN", "s3cret");
    project
        .run(&["call", "find", r#"{"id":"a/b c","q":"x&y=z","n":10.10}"#])
        .await;
    let answer = project
        .json(&["call", "pay", r#"{"id":7,"key":"k","cents":100}"#])
        .await;

    let seen = backend.seen();
    assert_eq!(
        (seen[0].line.as_str(), seen[0].body.as_str()),
        ("GET /v2/things/a%2Fb%20c?q=x%26y%3Dz&n=10.10", "")
    );
    assert_eq!(
        (seen[1].line.as_str(), seen[1].body.as_str()),
        ("PUT /v2/things/7", r#"{"cents":100}"#)
    );
    let header = |name| seen[1].headers[name].to_str().unwrap();
    assert_eq!(
        ["authorization", "content-type", "idempotency-key"].map(header),
        [
            "Bearer s3cret",
            "application/json",
            answer["id"].as_str().unwrap()
        ]
    );
    assert!(
        !project
            .run(&["calls", "show", answer["id"].as_str().unwrap(), "--json"])
            .await
            .stdout
            .contains("s3cret")
    );
}

#[tokio::test]
async fn faults_on_the_wire_get_their_outcomes_and_nothing_is_sent_twice() {
    let backend = Backend::start().await;
    let tools = "  odd: { <<: *write, input: { required: [fault] }, timeout: 2s, run: { plugin: web, http: 'POST /{fault}' } }\nlimits: { reply_bytes: 100000 }";
    let project = Project::with_catalog(&backend.catalog(tools));
    let gateway = project.serve().await;
    let unknown = "unknown outcome_unknown";
    let cases = [
        ("redirect", "failed upstream_error"),
        ("half", unknown),
        ("busy", "failed upstream_error"),
        ("endless", "succeeded"),
        ("wait", unknown),
    ];
    for (fault, expected) in cases {
        let answer = gateway
            .call("default", "odd", &format!(r#"{{"fault":"{fault}"}}"#))
            .await;
        assert_eq!(verdict(&answer), expected, "{answer}");
        assert_eq!(
            answer["error"]["retry_after_ms"].as_u64(),
            (fault == "busy").then_some(7000)
        );
        assert_eq!(answer["warnings"].is_array(), fault == "endless");
    }
    assert_eq!(
        backend
            .seen()
            .into_iter()
            .map(|seen| seen.line)
            .collect::<Vec<_>>(),
        cases.map(|(fault, _)| format!("POST /{fault}"))
    );

    backend.release();
    eventually(async || {
        verdict(&gateway.call("default", "odd", r#"{"fault":"wait"}"#).await)
            == "succeeded replayed"
    })
    .await;
}

#[tokio::test]
async fn a_backend_that_is_not_there_was_not_sent_anything() {
    let backend = Backend::start().await;
    // Bound and not listening, so that no other test can take the port.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let project = Project::with_catalog(&backend.catalog("").replace(
        &backend.url,
        &format!("http://{}", closed.local_addr().unwrap()),
    ));
    let answer = project.json(&["call", "echo"]).await;
    assert_eq!(
        (verdict(&answer).as_str(), &answer["error"]["next"]),
        ("failed upstream_unreachable", &"retry_later".into())
    );
}

#[tokio::test]
async fn a_write_goes_on_when_its_caller_disconnects_and_the_repeat_gets_its_result() {
    let backend = Backend::start().await;
    let project = Project::with_catalog(
        &backend.catalog("  slow: { <<: *write, run: { plugin: web, http: POST /wait } }"),
    );
    let gateway = project.serve().await;
    tokio::select! {
        answer = gateway.call("default", "slow", r#"{"a":1}"#) => panic!("{answer}"),
        () = eventually(async || backend.seen().len() == 1) => {}
    }
    // The gateway learns of a closed connection a moment later. Until then the caller seems to wait.
    tokio::time::sleep(std::time::Duration::from_millis(600)).await;
    backend.release();
    let answer = gateway.call("default", "slow", r#"{"a":1}"#).await;
    assert_eq!(
        (
            verdict(&answer).as_str(),
            &answer["result"]["a"],
            backend.seen().len()
        ),
        ("succeeded replayed", &1.into(), 1)
    );
}
