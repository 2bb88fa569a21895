//! An HTTP server whose every answer a test writes, for what no well-made server would send.

use std::sync::{Arc, Mutex};

use async_compression::tokio::bufread::GzipEncoder;
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use tokio::io::AsyncReadExt;

use super::backend::Seen;

pub struct Scripted {
    pub url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Scripted {
    pub async fn start(answer: impl Fn(&Seen) -> Response + Send + Sync + 'static) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let scripted = Scripted {
            url: format!("http://{}", listener.local_addr().unwrap()),
            seen: Arc::default(),
        };
        let (answer, all_seen) = (Arc::new(answer), scripted.seen.clone());
        let handle = async move |request: Request| {
            let (head, body) = request.into_parts();
            let bytes = axum::body::to_bytes(body, usize::MAX).await.unwrap();
            let seen = Seen {
                line: format!("{} {}", head.method, head.uri),
                headers: head.headers,
                body: String::from_utf8_lossy(&bytes).into(),
                bytes,
            };
            all_seen.lock().unwrap().push(seen.clone());
            answer(&seen)
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(handle)).into_future());
        scripted
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    pub fn lines(&self) -> Vec<String> {
        self.seen().into_iter().map(|seen| seen.line).collect()
    }
}

pub fn reply(
    status: u16,
    headers: &[(&'static str, &str)],
    body: impl Into<axum::body::Body>,
) -> Response {
    let mut response = body.into().into_response();
    *response.status_mut() = status.try_into().unwrap();
    for (name, value) in headers {
        response.headers_mut().append(*name, value.parse().unwrap());
    }
    response
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let (mut encoder, mut packed) = (GzipEncoder::new(bytes.as_ref()), Vec::new());
    // Reading from memory never waits.
    futures_util::FutureExt::now_or_never(encoder.read_to_end(&mut packed))
        .unwrap()
        .unwrap();
    packed
}
