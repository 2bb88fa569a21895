//! An HTTP backend that notes each request, and misbehaves as the path tells it to.

use std::sync::{Arc, Mutex};

use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use http::{HeaderMap, StatusCode};
use tokio::sync::watch;

#[derive(Clone)]
pub struct Backend {
    pub url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
    released: watch::Sender<bool>,
}

#[derive(Clone, Debug)]
pub struct Seen {
    /// The method and the target.
    pub line: String,
    pub headers: HeaderMap,
    pub body: String,
    pub bytes: Bytes,
}

impl Backend {
    pub async fn start() -> Backend {
        Backend::start_on(0).await
    }

    pub async fn start_on(port: u16) -> Backend {
        let listener = tokio::net::TcpListener::bind(("127.0.0.1", port));
        let listener = listener.await.unwrap();
        let backend = Backend {
            url: format!("http://{}", listener.local_addr().unwrap()),
            seen: Arc::default(),
            released: watch::Sender::new(false),
        };
        tokio::spawn(
            axum::serve(
                listener,
                axum::Router::new()
                    .fallback(answer)
                    .with_state(backend.clone()),
            )
            .into_future(),
        );
        backend
    }

    /// The start of a catalog whose plugin `web` is this backend, up to and including `tools:`.
    pub fn catalog(&self, tools: &str) -> String {
        format!(
            "version: 1\nplugins: {{ web: {{ http: {{ base_url: '{}' }} }} }}\ntools:\n  echo: {{ <<: {}, run: {{ plugin: web, http: POST /echo }} }}\n{tools}",
            self.url,
            super::WRITE
        )
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    /// Lets every request to `/wait` be answered.
    pub fn release(&self) {
        self.released.send_replace(true);
    }
}

async fn answer(State(backend): State<Backend>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let Ok(body) = axum::body::to_bytes(body, usize::MAX).await else {
        return StatusCode::BAD_REQUEST.into_response();
    };
    let (bytes, body) = (body.clone(), String::from_utf8_lossy(&body).into_owned());
    let repeated = format!("{body} {:?}", head.headers);
    backend.seen.lock().unwrap().push(Seen {
        line: format!("{} {}", head.method, head.uri),
        headers: head.headers,
        body: body.clone(),
        bytes,
    });
    match head.uri.path() {
        "/wait" => drop(
            backend
                .released
                .subscribe()
                .wait_for(|released| *released)
                .await,
        ),
        "/slow" => tokio::time::sleep(std::time::Duration::from_millis(15)).await,
        "/tell" => return repeated.into_response(),
        "/blurt" => return (StatusCode::INTERNAL_SERVER_ERROR, repeated).into_response(),
        "/flaky" if backend.seen().len() == 1 => return StatusCode::BAD_GATEWAY.into_response(),
        "/redirect" => {
            return (StatusCode::TEMPORARY_REDIRECT, [("location", "/echo")]).into_response();
        }
        "/busy" => {
            return (
                StatusCode::TOO_MANY_REQUESTS,
                [("retry-after", "7")],
                "slow down",
            )
                .into_response();
        }
        "/half" => {
            let parts = [
                Ok(Bytes::from(r#"{"id":"#)),
                Err(std::io::Error::other("cut")),
            ];
            return Body::from_stream(futures_util::stream::iter(parts)).into_response();
        }
        "/endless" => {
            return Body::from_stream(futures_util::stream::repeat(Ok::<_, String>(Bytes::from(
                vec![b' '; 4096],
            ))))
            .into_response();
        }
        _ => {}
    }
    body.into_response()
}
