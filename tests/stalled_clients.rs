//! Clients that ask for a large reply, and do not read it.

use std::time::Duration;

use axum::body::{Body, Bytes};
use futures_util::future::join_all;
use futures_util::stream;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream};

use crate::support::{Gateway, Project, bounded, eventually, verdict};

const RESULT_BYTES: usize = 8 << 20;
const CALLS: &str = "/v1/agents/default/calls";
const LARGE_CALL: &str = r#"{"tool":"large","arguments":{}}"#;

/// An API with a large result, a small one, and a model that never stops talking.
async fn upstream() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let large = Bytes::from(json!({ "text": "x".repeat(RESULT_BYTES) }).to_string());
    let chunk = json!({ "choices": [{ "delta": { "content": "x".repeat(8000) } }] });
    let event = Bytes::from(format!("data: {chunk}\n\n"));
    let talk = async move |_: Bytes| Body::from_stream(stream::repeat(Ok::<_, String>(event)));
    let routes = axum::Router::new()
        .route("/large", axum::routing::get(async move || large))
        .route("/chat/completions", axum::routing::post(talk))
        .fallback(async || "{}");
    tokio::spawn(axum::serve(listener, routes).into_future());
    url
}

async fn project(limits: &str) -> Project {
    let url = upstream().await;
    Project::with_catalog(&format!(
        "version: 1
limits: {{ {limits} }}
plugins: {{ web: {{ http: {{ base_url: '{url}' }} }} }}
models: {{ main: {{ base_url: '{url}' }} }}
tools:
  small: &read {{ effect: read, description: R., input: {{}}, timeout: 80s, run: {{ plugin: web, http: GET /small }} }}
  large: {{ <<: *read, output: {{ max_bytes: 16000000 }}, run: {{ plugin: web, http: GET /large }} }}"
    ))
}

/// Sends a request, and reads no more of its reply than the status.
async fn ask(gateway: &Gateway, path: &str, body: &str) -> TcpStream {
    let socket = TcpSocket::new_v4().unwrap();
    // The system must not take the whole reply on the client's behalf.
    socket.set_recv_buffer_size(64 << 10).unwrap();
    let address = gateway.url.trim_start_matches("http://");
    let mut client = socket.connect(address.parse().unwrap()).await.unwrap();
    let length = body.len();
    let request = format!(
        "POST {path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{body}"
    );
    client.write_all(request.as_bytes()).await.unwrap();
    let mut status = [0; 12];
    bounded(client.read_exact(&mut status)).await.unwrap();
    assert_eq!(&status, b"HTTP/1.1 200");
    client
}

/// Reading would let the reply go on, so this looks only for the reset.
async fn until_closed(clients: &[TcpStream]) {
    for client in clients {
        eventually(async || client.take_error().unwrap().is_some()).await;
    }
}

async fn unsent_bytes(gateway: &Gateway) -> usize {
    let page = gateway.send("GET /metrics", &[], "").await.text;
    let mut lines = page.lines();
    let gauge = lines.find_map(|line| line.strip_prefix("interlock_unsent_reply_bytes "));
    gauge.unwrap().parse().unwrap()
}

#[tokio::test]
async fn unread_results_are_dropped_while_a_slow_reader_and_other_tenants_are_served() {
    let project = project("").await;
    let gateway = project.serve().await;
    let mut slow = ask(&gateway, CALLS, LARGE_CALL).await;
    assert!(unsent_bytes(&gateway).await > RESULT_BYTES);
    let mut reply = Vec::new();
    // Too slow for the system to wake the gateway's writer within the deadline.
    let reading_slowly = async {
        loop {
            (&mut slow)
                .take(8 << 10)
                .read_to_end(&mut reply)
                .await
                .unwrap();
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    let stalling = async {
        let stalled = join_all((0..40).map(|_| ask(&gateway, CALLS, LARGE_CALL))).await;
        let other = [("Interlock-Tenant", "other")];
        let answer = gateway.call_with(&other, "default", "small", "{}").await;
        assert_eq!(verdict(&answer), "succeeded");
        until_closed(&stalled).await;
    };
    tokio::select! {
        () = stalling => {}
        () = reading_slowly => {}
    }

    bounded(slow.read_to_end(&mut reply)).await.unwrap();
    let reply = String::from_utf8(reply).unwrap();
    let (_, body) = reply.split_once("\r\n\r\n").unwrap();
    let answer: serde_json::Value = serde_json::from_str(body).unwrap();
    assert_eq!(
        answer["result"]["text"].as_str().unwrap().len(),
        RESULT_BYTES
    );
    eventually(async || unsent_bytes(&gateway).await == 0).await;
}

#[tokio::test]
async fn the_guard_serves_again_once_unread_streams_are_closed() {
    let project = project("calls_in_flight: 16").await;
    let gateway = project.serve().await;
    let status = async || {
        gateway
            .send("GET /models/main/models", &[], "")
            .await
            .status
    };
    let streams = (0..16).map(|_| ask(&gateway, "/models/main/chat/completions", "{}"));
    let stalled = join_all(streams).await;
    assert_eq!(status().await, 503);

    until_closed(&stalled).await;
    eventually(async || status().await == 200).await;
    assert_eq!(unsent_bytes(&gateway).await, 0);
}
