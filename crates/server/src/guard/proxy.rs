//! What an exchange with a model needs in both directions.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, stream};
use http::StatusCode;
use interlock_contract::{Limits, OnCut};
use interlock_web::{Failure, Origin};

use crate::capacity::Capacity;
use crate::rejection::Rejection;
use crate::telemetry::Metrics;

/// How long a model may be silent. One that reasons can take many minutes over a plain reply.
const TIMEOUT: Duration = Duration::from_secs(30 * 60);

pub(super) type Chunks = BoxStream<'static, io::Result<Bytes>>;

/// One model's guard.
#[derive(Clone)]
pub(crate) struct Proxy {
    pub name: Arc<str>,
    pub origin: Arc<Origin>,
    pub on_cut: OnCut,
    pub limits: Limits,
    pub capacity: Arc<Capacity>,
    pub metrics: Arc<Metrics>,
}

pub(super) fn bad_gateway(what: &str) -> Rejection {
    Rejection::new(
        StatusCode::BAD_GATEWAY,
        format!("Interlock's guard: the model's API {what}."),
    )
}

pub(super) async fn answer_of<T>(
    sending: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Rejection> {
    let silent = |_| Err(Failure::NoAnswer("it was silent for 30 minutes".into()));
    let reply = tokio::time::timeout(TIMEOUT, sending).await;
    reply
        .unwrap_or_else(silent)
        .map_err(|failure| bad_gateway(&format!("gave no answer: {failure}. Check its URL")))
}

pub(super) fn chunks(body: interlock_web::Body) -> Chunks {
    let next = async |mut body: interlock_web::Body| {
        let chunk = tokio::time::timeout(TIMEOUT, body.chunk())
            .await?
            .map_err(io::Error::other)?;
        Ok(chunk.map(|chunk| (chunk, body)))
    };
    stream::try_unfold(body, next).fuse().boxed()
}
