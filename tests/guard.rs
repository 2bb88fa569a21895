//! The model guard as an HTTP proxy. What it makes of each dialect is tested in that crate.

use std::sync::Arc;

use async_compression::tokio::bufread::{BrotliEncoder, GzipEncoder, ZlibEncoder, ZstdEncoder};
use axum::body::{Body, Bytes};
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::sync::{Mutex, mpsc};

use crate::support::{Backend, Gateway, Project, bounded};

const CHAT: &str = "POST /chat/completions";
const TEXT: &str = "data: {\"choices\":[{\"delta\":{\"content\":\"Hello\"}}]}\n\n";
const HALF_A_CALL: &str = "data: {\"choices\":[{\"delta\":{\"tool_calls\":[{\"function\":{\"name\":\"f\",\"arguments\":\"{\\\"private\\\":12\"}}]}}]}\n\n";

/// A model that gives each of `replies` once.
async fn model(replies: Vec<Response>) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (url, replies) = (
        format!("http://{}", listener.local_addr().unwrap()),
        Arc::new(Mutex::new(replies.into_iter())),
    );
    let answer = async move |request: Request| {
        axum::body::to_bytes(request.into_body(), usize::MAX)
            .await
            .unwrap();
        replies.lock().await.next().unwrap()
    };
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
    url
}

async fn guard(project: &Project, url: &str) -> Gateway {
    let mut command = project.command(&["guard", url, "--listen", "127.0.0.1:0"]);
    command.env("INTERLOCK_LOG", "debug");
    Gateway::start(command).await
}

#[tokio::test]
async fn text_passes_before_the_model_says_more_and_a_held_call_keeps_the_line_alive() {
    let (say, mut said) = mpsc::channel::<Result<Bytes, String>>(1);
    let stream = Body::from_stream(futures_util::stream::poll_fn(move |context| {
        said.poll_recv(context)
    }));
    let project = Project::empty();
    let guard = guard(&project, &model(vec![stream.into_response()]).await).await;
    let origin = interlock_web::Origin::new(&guard.url, Default::default()).unwrap();
    say.send(Ok(TEXT.into())).await.unwrap();
    let request = origin
        .request(
            "POST",
            "/chat/completions",
            r#"{"prompt":"private"}"#.into(),
        )
        .unwrap();
    let mut reply = bounded(origin.send(request, false, &|| true))
        .await
        .unwrap()
        .into_body();
    let mut next =
        async || String::from_utf8(bounded(reply.chunk()).await.unwrap().unwrap().into()).unwrap();
    while next().await != TEXT {}

    say.send(Ok(HALF_A_CALL.into())).await.unwrap();
    assert_eq!(next().await, ": keep-alive\n\n");
    say.send(Err("dropped".into())).await.unwrap();
    let rest = String::from_utf8(reply.collect(10_000).await.unwrap().unwrap()).unwrap();
    assert!(
        rest.contains("(f) was withheld")
            && rest.ends_with("[DONE]\n\n")
            && !rest.contains("private"),
        "{rest}"
    );

    let metrics = guard.send("GET /metrics", &[], "").await.text;
    assert!(
        metrics
            .contains(r#"interlock_guard_withheld_calls_total{model="default",reason="no_end"} 1"#),
        "{metrics}"
    );
    assert!(
        guard.log().contains("withheld") && !guard.log().contains("private"),
        "{}",
        guard.log()
    );
    assert_eq!(project.path("").read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn requests_go_whole_to_the_configured_url_and_nowhere_else() {
    let backend = Backend::start().await;
    let catalog = "version: 1\nmodels: { main: { base_url: '${MODEL}/v1/' } }";
    let project = Project::with_catalog(catalog).with_env("MODEL", &backend.url);
    let gateway = project.serve().await;
    let headers = [
        ("Authorization", "Bearer sk-private"),
        ("Interlock-Key", "ours"),
        ("User-Agent", "sdk/1"),
    ];
    let response = gateway
        .send(
            "POST /models/main/embeddings?key=private&a=%2F",
            &headers,
            "{ \"n\": 1.0 }",
        )
        .await;
    assert_eq!(response.text, "{ \"n\": 1.0 }");
    let seen = &backend.seen()[0];
    assert_eq!(seen.line, "POST /v1/embeddings?key=private&a=%2F");
    assert_eq!(
        [&seen.headers["authorization"], &seen.headers["user-agent"]],
        ["Bearer sk-private", "sdk/1"]
    );
    assert!(
        !seen.headers.contains_key("interlock-key")
            && backend
                .url
                .ends_with(seen.headers["host"].to_str().unwrap())
    );

    for (path, status) in [
        ("main/../x", 400),
        ("main/%2e%2E/x", 400),
        ("main/a/..%2f..%2fx", 400),
        ("other/x", 404),
        ("main@x/y", 404),
    ] {
        assert_eq!(
            gateway
                .send(&format!("GET /models/{path}"), &[], "")
                .await
                .status,
            status,
            "{path}"
        );
    }
    assert_eq!(
        gateway
            .send(
                "GET /models/main/x",
                &[("Origin", "https://page.example")],
                ""
            )
            .await
            .status,
        403
    );
    assert!(backend.seen().len() == 1 && !gateway.log().contains("private"));
}

#[tokio::test]
async fn errors_pass_untouched_but_a_redirect_cannot_lead_round_the_guard() {
    let busy = (
        StatusCode::TOO_MANY_REQUESTS,
        [("retry-after", "7")],
        "{\"error\": \"tool_calls\"",
    )
        .into_response();
    let moved = (StatusCode::TEMPORARY_REDIRECT, [("location", "/elsewhere")]).into_response();
    let garbled = r#"{"choices":[{"message":{"tool_calls":[{"#.into_response();
    let project = Project::empty();
    let guard = guard(&project, &model(vec![busy, moved, garbled]).await).await;
    let response = guard.send(CHAT, &[], "{}").await;
    assert_eq!(
        (response.status, response.text.as_str()),
        (429, "{\"error\": \"tool_calls\"")
    );
    assert_eq!(response.headers["retry-after"], "7");
    let response = guard.send(CHAT, &[], "{}").await;
    assert!(
        response.status == 307 && !response.headers.contains_key("location"),
        "{response:?}"
    );
    let response = guard.send(CHAT, &[], "{}").await;
    assert!(
        response.status == 502 && response.text.contains("not valid JSON"),
        "{response:?}"
    );
}

#[tokio::test]
async fn a_compressed_reply_is_judged_and_one_that_swells_is_stopped() {
    async fn reply(encoding: &'static str, mut encoder: impl AsyncRead + Unpin) -> Response {
        let mut bytes = Vec::new();
        encoder.read_to_end(&mut bytes).await.unwrap();
        ([("content-encoding", encoding)], bytes).into_response()
    }
    let (cut, endless) = (HALF_A_CALL.as_bytes(), format!("{{{}", " ".repeat(1 << 20)));
    let replies = vec![
        reply("gzip", GzipEncoder::new(cut)).await,
        reply("deflate", ZlibEncoder::new(cut)).await,
        reply("br", BrotliEncoder::new(cut)).await,
        reply("zstd", ZstdEncoder::new(cut)).await,
        reply("zstd", ZstdEncoder::new(endless.as_bytes())).await,
        reply("compress", cut).await,
    ];
    let catalog = format!(
        "version: 1\nlimits: {{ reply_bytes: 100000 }}\nmodels: {{ m: {{ base_url: '{}' }} }}",
        model(replies).await
    );
    let project = Project::with_catalog(&catalog);
    let gateway = project.serve().await;
    for expected in [
        "was withheld",
        "was withheld",
        "was withheld",
        "was withheld",
        "too large",
        "an encoding other",
    ] {
        let response = gateway
            .send("POST /models/m/chat/completions", &[], "{}")
            .await;
        assert!(
            response.text.contains(expected) && !response.headers.contains_key("content-encoding"),
            "{response:?}"
        );
    }
}

#[tokio::test]
async fn a_model_that_cannot_be_had_is_said_to_be_so() {
    let project =
        Project::with_catalog("version: 1\nmodels: { m: { base_url: '${UNSET_MODEL_URL}' } }");
    assert_eq!(project.run(&["check"]).await.status, 0);
    assert!(
        project
            .run(&["serve", "--listen", "127.0.0.1:0"])
            .await
            .stderr
            .contains("UNSET_MODEL_URL is not set")
    );
    assert!(
        project
            .run(&["guard", "api.example"])
            .await
            .stderr
            .contains("does not start with http")
    );

    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let guard = guard(
        &project,
        &format!("http://{}", closed.local_addr().unwrap()),
    )
    .await;
    let response = guard.send(CHAT, &[], "{}").await;
    assert!(
        response.status == 502 && response.text.contains("Check its URL"),
        "{response:?}"
    );
}
