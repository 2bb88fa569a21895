//! The model guard: a pass-through on a model's API. It logs and keeps no prompt, reply or credential.

mod decode;
mod headers;
mod relay;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::routing::get;
use bytes::Bytes;
use http::header::ACCEPT_ENCODING;
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use interlock_contract::{Catalog, Fault, Faults, Limits};
use interlock_dialects::Format;
use interlock_json::clip;
use interlock_web::{Failure, Origin};
use percent_encoding::percent_decode_str;

use crate::rejection::{Handled, Rejection};
use crate::room::Room;
use crate::telemetry::Metrics;
use crate::{Doors, Front, api, body};

/// How long a model may be silent. One that reasons can take many minutes over a plain reply.
const PATIENCE: Duration = Duration::from_secs(30 * 60);

/// For all exchanges with models together.
pub(crate) const MOST_BYTES: usize = 256 << 20;

/// The model APIs of a catalog, by name.
#[derive(Clone, Default)]
pub struct Models(HashMap<String, Arc<Origin>>);

/// One model's guard.
#[derive(Clone)]
struct Passage {
    name: Arc<str>,
    origin: Arc<Origin>,
    limits: Limits,
    room: Arc<Room>,
    metrics: Arc<Metrics>,
}

impl Models {
    pub fn of(
        catalog: &Catalog,
        environment: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self, Faults> {
        let (mut models, mut faults) = (Models::default(), Vec::new());
        for (name, url) in &catalog.models {
            let unusable = |why| {
                Fault::new(
                    &url.at,
                    format!("This URL cannot be used: {why}."),
                    "Write one such as https://api.openai.com/v1.",
                )
            };
            match url
                .resolve(environment)
                .and_then(|url| Origin::new(url.trim(), HeaderMap::new()).map_err(unusable))
            {
                Ok(origin) => models.0.extend([(name.clone(), origin)]),
                Err(fault) => faults.push(fault),
            }
        }
        if faults.is_empty() {
            Ok(models)
        } else {
            Err(Faults(faults))
        }
    }
}

/// The guard alone, for one API at the root path.
pub fn guard_alone(origin: Arc<Origin>) -> Front {
    let passage = Passage {
        name: "default".into(),
        origin,
        limits: Limits::default(),
        room: Room::new(MOST_BYTES),
        metrics: Arc::default(),
    };
    let router = Router::new()
        .route("/healthz", get(api::probes::health))
        .route("/readyz", get(api::probes::health))
        .route(
            "/metrics",
            get(async |State(passage): State<Passage>| passage.metrics.page()),
        )
        .fallback(async |State(passage): State<Passage>, request: Request| {
            passage.forward(request, 0).await
        })
        .with_state(passage);
    Front {
        doors: None,
        router,
    }
}

/// `/models/{name}/…`.
pub(crate) async fn named(State(doors): State<Doors>, request: Request) -> Handled {
    const PREFIX: &str = "/models/";
    let key = request
        .headers()
        .get("Interlock-Key")
        .and_then(|key| key.to_str().ok())
        .map(|key| key.trim_start_matches("Bearer ").trim());
    let is_known = doors
        .grant(
            &doors.access(),
            key,
            "a caller's key or token, in the header Interlock-Key",
        )
        .await?
        .is_some();
    let mut passed_on = request
        .headers()
        .iter()
        .filter(|(name, _)| !name.as_str().starts_with("interlock-"));
    if key.is_some_and(|key| {
        is_known
            && passed_on.any(|(_, value)| {
                value
                    .to_str()
                    .is_ok_and(|value| value.split(' ').any(|word| word == key))
            })
    }) {
        return Err(Rejection::bad_request(
            "The gateway's credential is also in a header that would go to the model's API. Put your provider's key there.",
        ));
    }
    let name = request
        .uri()
        .path()
        .trim_start_matches(PREFIX)
        .split('/')
        .next()
        .unwrap_or_default();
    let generation = doors.engine().generation();
    let origin = generation
        .derived(|_| Models::default())
        .0
        .get(name)
        .cloned()
        .ok_or_else(|| {
            Rejection::not_found(format!(
                "There is no model {:?}. Add it to the catalog's `models`.",
                clip(name, 128)
            ))
        })?;
    let passage = Passage {
        name: name.into(),
        origin,
        limits: generation.catalog.limits,
        room: doors.0.guard_room.clone(),
        metrics: doors.0.metrics.clone(),
    };
    drop(generation);
    let own_bytes = PREFIX.len() + name.len();
    passage.forward(request, own_bytes).await
}

impl Passage {
    /// The first `own_bytes` of the path are the gateway's, and the rest is appended to the model's URL.
    async fn forward(self, request: Request, own_bytes: usize) -> Handled {
        let (head, body) = request.into_parts();
        let target = head
            .uri
            .path_and_query()
            .and_then(|target| target.as_str().get(own_bytes..))
            .unwrap_or_default();
        check_target(target)?;
        let busy = || {
            Rejection::new(
                StatusCode::SERVICE_UNAVAILABLE,
                "The model guard is full. Try again shortly.",
            )
        };
        let mut share = self
            .room
            .enter(self.limits.calls_in_flight)
            .ok_or_else(busy)?;
        let make_room = |length| share.hold(length).then_some(()).ok_or_else(busy);
        let body = Bytes::from(
            body::bytes(body, self.limits.reply_bytes, "reply_bytes", make_room).await?,
        );

        let mut outgoing = self
            .origin
            .request(head.method.as_str(), target, body.clone())
            .map_err(Rejection::bad_request)?;
        let format = Format::of_path(outgoing.uri().path()).filter(|_| head.method == Method::POST);
        outgoing
            .headers_mut()
            .extend(headers::of_request(&head.headers));
        if format.is_some() {
            // A compressor would hold text back.
            outgoing
                .headers_mut()
                .insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        }
        let silent = |_| Err(Failure::NoAnswer("it was silent for 30 minutes".into()));
        let reply = tokio::time::timeout(PATIENCE, self.origin.send(outgoing, false, &|| true))
            .await
            .unwrap_or_else(silent);
        let reply = reply
            .map_err(|failure| bad_gateway(&format!("gave no answer: {failure}. Check its URL")))?;
        match format {
            Some(_) if reply.status().is_redirection() => Err(Rejection::new(
                reply.status(),
                "The model's API redirects. A client that followed would go round the guard: give the guard the final URL.",
            )),
            Some(format) if reply.status().is_success() => {
                let asked =
                    decode::request_reader(&head.headers, body, self.limits.reply_bytes).await;
                relay::guarded(self, format, asked, reply, share).await
            }
            _ => Ok(relay::untouched(reply, share)),
        }
    }
}

/// Nothing may lead out of the configured URL, however a server reads it.
fn check_target(target: &str) -> Result<(), Rejection> {
    let path = target.split('?').next().unwrap_or_default();
    let decoded = percent_decode_str(path).decode_utf8_lossy();
    let climbs = decoded
        .split(['/', '\\'])
        .any(|step| step.split(';').next() == Some(".."));
    if climbs || !(path.is_empty() || path.starts_with('/')) {
        return Err(Rejection::bad_request(
            "The path leads out of the model's URL.",
        ));
    }
    Ok(())
}

fn bad_gateway(what: &str) -> Rejection {
    Rejection::new(
        StatusCode::BAD_GATEWAY,
        format!("Interlock's guard: the model's API {what}."),
    )
}
