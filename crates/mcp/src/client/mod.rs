//! Calling an MCP server of either generation. No request is ever sent twice.

mod handshake;
mod pipes;

use std::sync::Arc;

use async_trait::async_trait;
use http::HeaderMap;
use interlock_json::{ObjectWriter, Raw, RawJson, WriteJson, clip};

pub use pipes::Pipes;

use crate::server::Identity;
use crate::{Message, Request, RpcError, Version, headers, meta};

/// Bounds a server whose cursors never end.
const MOST_PAGES: usize = 1000;

#[async_trait]
pub trait Transport: Send + Sync + 'static {
    /// Dropping the future cancels the request.
    async fn request(&self, request: Outgoing<'_>) -> Reply;

    async fn notify(&self, method: &str, version: Version);

    /// False once no further request can succeed.
    fn is_open(&self) -> bool;

    /// Whether an unanswered request may mean that the server ignores methods it does not know.
    fn may_stay_silent(&self) -> bool;
}

pub struct Outgoing<'a> {
    pub method: &'a str,
    pub params: ObjectWriter,
    /// `None` for `initialize`.
    pub version: Option<Version>,
    /// For a transport that has headers.
    pub headers: HeaderMap,
    pub care: Care<'a>,
}

/// What the sender of a request needs from its transport.
#[derive(Clone, Copy)]
pub struct Care<'a> {
    /// Called before the first byte can leave.
    pub sending: &'a (dyn Fn() + Sync),
    /// Losing this request is costly, so a connection that may be stale is not used.
    pub has_effect: bool,
}

#[derive(Debug)]
pub enum Reply {
    Result(RawJson),
    Error(RpcError),
    /// An HTTP error, with the JSON-RPC error in it if there is one.
    Http {
        status: u16,
        body: String,
        error: Option<RpcError>,
        retry_after: Option<std::time::Duration>,
    },
    NotSent(String),
    NoAnswer(String),
}

pub struct Client {
    transport: Arc<dyn Transport>,
    version: Version,
    pub identity: Identity,
}

impl Care<'_> {
    pub const NONE: Care<'static> = Care { sending: &|| {}, has_effect: false };
}

impl Client {
    pub fn is_open(&self) -> bool {
        self.transport.is_open()
    }

    pub fn version(&self) -> Version {
        self.version
    }

    /// Every page's definitions, unjudged, so that one bad entry spoils no other.
    pub async fn list_tools(&self) -> Result<Vec<RawJson>, String> {
        let (mut tools, mut cursor) = (Vec::new(), None::<RawJson>);
        for _ in 0..MOST_PAGES {
            let params = ObjectWriter::new().optional("cursor", cursor.as_ref());
            let page = match self.transport.request(outgoing("tools/list", params, None, self.version)).await
            {
                Reply::Error(error) | Reply::Http { error: Some(error), .. }
                    if error.code == RpcError::METHOD_NOT_FOUND =>
                {
                    return Ok(tools);
                }
                reply => reply.into_result()?,
            };
            let listed = page
                .as_raw()
                .get("tools")
                .and_then(Raw::items)
                .ok_or("its answer to tools/list has no tools")?;
            tools.extend(listed.iter().map(WriteJson::to_raw));
            cursor = page
                .as_raw()
                .get("nextCursor")
                .filter(|next| next.string().is_some_and(|next| !next.is_empty()))
                .map(|next| next.to_raw());
            if cursor.is_none() {
                return Ok(tools);
            }
        }
        Err(format!("its tool list has over {MOST_PAGES} pages"))
    }

    /// `extra_meta` holds no key that belongs to one hop.
    pub async fn call_tool(
        &self,
        name: &str,
        arguments: &RawJson,
        extra_meta: Option<&RawJson>,
        mut mirrored: HeaderMap,
        care: Care<'_>,
    ) -> Reply {
        let params = ObjectWriter::new().field("name", name).field("arguments", arguments);
        let mut request = Outgoing { care, ..outgoing("tools/call", params, extra_meta, self.version) };
        if self.version.is_modern() {
            mirrored.insert(headers::NAME, headers::encode(name));
            request.headers.extend(mirrored);
        }
        self.transport.request(request).await
    }
}

fn outgoing(
    method: &'static str,
    params: ObjectWriter,
    extra_meta: Option<&RawJson>,
    version: Version,
) -> Outgoing<'static> {
    let extra = extra_meta.and_then(|extra| extra.as_raw().members()).unwrap_or_default();
    let (mut meta, mut headers) = (ObjectWriter::new().fields(extra.iter()), HeaderMap::new());
    if version.is_modern() {
        meta = meta
            .field(meta::PROTOCOL_VERSION, version.as_str())
            .field(meta::CLIENT_CAPABILITIES, ObjectWriter::new())
            .field(meta::CLIENT_INFO, crate::own_info());
        headers.insert(headers::METHOD, http::HeaderValue::from_static(method));
    }
    let params = params.optional("_meta", Some(meta).filter(|meta| !meta.is_empty()));
    Outgoing { method, params, version: Some(version), headers, care: Care::NONE }
}

/// Our answer to a request from the server. We declare no capability, so only `ping` is due.
pub fn answer_server(request: &Request) -> RawJson {
    let outcome = if request.method == "ping" {
        Ok(ObjectWriter::new())
    } else {
        Err(RpcError::method_not_found(&request.method))
    };
    Message::response(Some(request.id), &outcome)
}

/// The notification that gives up on a request.
pub fn cancellation(id: u64) -> RawJson {
    Message::call(None, "notifications/cancelled", ObjectWriter::new().field("requestId", id))
}

impl Reply {
    pub fn of(outcome: Result<Raw<'_>, RpcError>) -> Self {
        outcome.map_or_else(Reply::Error, |result| Reply::Result(result.to_raw()))
    }

    fn into_result(self) -> Result<RawJson, String> {
        match self {
            Reply::Result(result) => Ok(result),
            Reply::Error(error) => {
                Err(format!("it answered with the error {}: {}", error.code, clip(&error.message, 300)))
            }
            Reply::Http { status, body, .. } => {
                Err(format!("it answered with HTTP {status} {}", clip(body.trim(), 300)))
            }
            Reply::NotSent(reason) | Reply::NoAnswer(reason) => Err(reason),
        }
    }
}
