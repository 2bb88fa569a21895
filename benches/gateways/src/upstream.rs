//! The trivial backend behind every gateway: an MCP server and an HTTP API that repeat their arguments, and a model.

use std::io::Result;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use interlock_json::{Members, Raw};

use crate::wire::Wire;

/// How many tool calls have arrived.
pub static CALLS: AtomicU64 = AtomicU64::new(0);

/// How long `/far` takes to answer.
pub const FAR: Duration = Duration::from_millis(20);

pub const INPUT: &str = r#"{"type":"object","required":["order"],"properties":{"order":{"type":"string","maxLength":64},"cents":{"type":"integer","minimum":1},"note":{"type":"string"}}}"#;
const STREAM: &str =
    "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n";

/// Gives its port.
pub fn start() -> u16 {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    listener.set_nonblocking(true).unwrap();
    let accept = async move {
        let listener = tokio::net::TcpListener::from_std(listener).unwrap();
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(serve(Wire::new(stream)));
        }
    };
    std::thread::spawn(|| {
        tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap()
            .block_on(accept)
    });
    port
}

async fn serve(mut wire: Wire) -> Result<()> {
    let chunk = |text: &str| format!("{:x}\r\n{text}\r\n", text.len());
    loop {
        let body = wire.receive().await?.to_owned();
        let reply = match wire.first_line.split(' ').nth(1).unwrap_or_default() {
            "/mcp" => mcp(&body),
            "/echo" => {
                CALLS.fetch_add(1, Ordering::Relaxed);
                Some(body)
            }
            "/far" => {
                tokio::time::sleep(FAR).await;
                Some(body)
            }
            "/chat/completions" => {
                let event = |delta: &str, end: &str| {
                    chunk(&format!(
                        "data: {{\"choices\":[{{\"index\":0,\"delta\":{delta},\"finish_reason\":{end}}}]}}\n\n"
                    ))
                };
                wire.send(
                    &(STREAM.to_owned()
                        + &event(r#"{"role":"assistant","content":"First"}"#, "null")),
                )
                .await?;
                tokio::time::sleep(Duration::from_millis(3)).await;
                wire.send(&(event("{}", r#""stop""#) + &chunk("data: [DONE]\n\n") + &chunk("")))
                    .await?;
                continue;
            }
            "/endless" => {
                let more = chunk(&"x".repeat(64 << 10));
                wire.send(STREAM).await?;
                loop {
                    wire.send(&more).await?;
                }
            }
            "/large" => Some("x".repeat(60 << 20)),
            _ => return wire.receive().await.map(drop),
        };
        let (status, body) = reply.map_or(("202 Accepted", String::new()), |body| ("200 OK", body));
        wire.send(&format!(
            "HTTP/1.1 {status}\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        ))
        .await?;
    }
}

fn mcp(body: &str) -> Option<String> {
    let message = Members::parse(body).ok()?;
    let uncached = r#""ttlMs":0,"cacheScope":"private""#;
    let result = match &*message.string("method")? {
        "tools/call" => {
            CALLS.fetch_add(1, Ordering::Relaxed);
            let order = message.get("params")?.get("arguments")?.get("order").map(Raw::text)?;
            format!(r#""content":[{{"type":"text","text":{order}}}],"isError":false"#)
        }
        "tools/list" => format!(r#""tools":[{{"name":"echo","inputSchema":{INPUT}}}],{uncached}"#),
        "initialize" => r#""protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"echo","version":"1"}"#.into(),
        _ => format!(r#""supportedVersions":["2026-07-28"],"capabilities":{{"tools":{{}}}},{uncached}"#),
    };
    Some(format!(
        r#"{{"jsonrpc":"2.0","id":{},"result":{{{result},"resultType":"complete"}}}}"#,
        message.get("id")?.text()
    ))
}
