//! What a transport does with one body or line: take it in, then answer it.

use http::HeaderMap;
use interlock_json::{Raw, RawJson, WriteJson};

use super::in_flight::Slot;
use super::{InFlight, Tools, respond, version_of};
use crate::{Message, Request, RpcError, Version, headers, meta};

/// Only 2025-03-26 has batches. Their requests are answered in turn.
const LARGEST_BATCH: usize = 64;

/// The requests of one body or line, each already cancellable.
pub struct Exchange(Vec<Option<Slot>>);

/// What to send back.
pub struct Response {
    pub text: RawJson,
    /// Over HTTP.
    pub status: u16,
    /// The client has begun an old-style session.
    pub initialized: bool,
    pub(super) receipts: Vec<String>,
}

impl Exchange {
    /// Does what must be done before the client's next message is read. `scope` names the client, if
    /// it can cancel by a message.
    pub async fn begin(tools: &dyn Tools, text: &str, scope: Option<(&InFlight, &str)>) -> Self {
        let Some((in_flight, scope)) = scope else { return Exchange(Vec::new()) };
        let mut slots = Vec::new();
        for part in batch(text).unwrap_or_else(|| vec![text]) {
            slots.push(match Message::parse(part) {
                Ok(Message::Request(request)) => Some(in_flight.register(scope, request.id)),
                Ok(Message::Notification { method, params }) if method == "notifications/cancelled" => {
                    let receipt = in_flight.cancel(scope, &params).await;
                    receipt.iter().for_each(|receipt| tools.undelivered(receipt));
                    None
                }
                _ => None,
            });
        }
        Exchange(slots)
    }

    /// `None` if nothing is to be sent back. `http` has the headers, if the text came by HTTP.
    pub async fn answer(self, tools: &dyn Tools, text: &str, http: Option<&HeaderMap>) -> Option<Response> {
        let mut slots = self.0.into_iter();
        let Some(parts) = batch(text) else {
            return answer_one(tools, text, http, slots.next().flatten()).await;
        };
        let (mut texts, mut receipts) = (Vec::new(), Vec::new());
        for part in parts {
            if let Some(response) = answer_one(tools, part, http, slots.next().flatten()).await {
                texts.push(response.text);
                receipts.extend(response.receipts);
            }
        }
        (!texts.is_empty()).then(|| Response {
            text: texts.to_raw(),
            status: 200,
            initialized: false,
            receipts,
        })
    }
}

impl Response {
    pub fn error(id: Option<Raw<'_>>, error: RpcError, status: u16) -> Self {
        Response {
            text: Message::response(id, &Err::<bool, _>(error)),
            status,
            initialized: false,
            receipts: Vec::new(),
        }
    }
}

fn batch(text: &str) -> Option<Vec<&str>> {
    let items = Raw::new(Some(text).filter(|text| text.trim_start().starts_with('['))?).ok()?.items()?;
    (1..=LARGEST_BATCH).contains(&items.len()).then(|| items.into_iter().map(Raw::text).collect())
}

async fn answer_one(
    tools: &dyn Tools,
    text: &str,
    http: Option<&HeaderMap>,
    mut slot: Option<Slot>,
) -> Option<Response> {
    let request = match Message::parse(text) {
        Ok(Message::Request(request)) => request,
        Ok(_) => return None,
        Err((id, error)) => return Some(Response::error(id, error, 400)),
    };
    let id = Some(request.id);
    let version = match check_envelope(tools, &request, http) {
        Ok(version) => version,
        Err(error) => return Some(Response::error(id, error, 400)),
    };
    let outcome = match &mut slot {
        Some(slot) => slot.run(respond(tools, &request, version)).await,
        None => Some(respond(tools, &request, version).await),
    };
    match outcome {
        Some(Ok((result, receipt))) => {
            slot.into_iter().for_each(|slot| slot.answered(receipt.as_ref()));
            let text = Message::response(id, &Ok(result));
            Some(Response {
                text,
                status: 200,
                initialized: request.method == "initialize",
                receipts: receipt.into_iter().collect(),
            })
        }
        Some(Err(error)) if version.is_modern() && error.code == RpcError::METHOD_NOT_FOUND => {
            Some(Response::error(id, error, 404))
        }
        Some(Err(error)) => Some(Response::error(id, error, 200)),
        // On stdio a cancelled request gets no response, but a POST must end with one.
        None => http.map(|_| {
            Response::error(id, RpcError::new(RpcError::CANCELLED, "The request was cancelled."), 200)
        }),
    }
}

fn check_envelope(
    tools: &dyn Tools,
    request: &Request,
    http: Option<&HeaderMap>,
) -> Result<Version, RpcError> {
    let Some(http) = http else { return version_of(request, None) };
    let announced = http.get(headers::PROTOCOL_VERSION).map(|value| value.to_str().unwrap_or_default());
    if let Some(stated) = request.meta.string(meta::PROTOCOL_VERSION) {
        headers::verify_one(http, &headers::PROTOCOL_VERSION, Some(&stated))?;
    }
    let version = version_of(request, announced)?;
    if version.is_modern() {
        headers::verify_one(http, &headers::METHOD, Some(&request.method))?;
        if let Some(name) = request.params.string("name").filter(|_| request.method == "tools/call") {
            headers::verify_one(http, &headers::NAME, Some(&name))?;
            tools.mirrored_arguments(&name).verify(request.params.get("arguments"), http)?;
        }
    }
    Ok(version)
}
