//! JSON-RPC messages.

use std::borrow::Cow;

use interlock_json::{Members, ObjectWriter, Raw, RawJson, WriteJson, clip};

use crate::version::Version;

/// One JSON-RPC message, whose parts are borrowed from its text.
#[derive(Debug)]
pub enum Message<'a> {
    /// It has an id, and awaits a response.
    Request(Request<'a>),
    /// It has no id, and gets no response.
    Notification {
        /// Such as `notifications/progress`.
        method: Cow<'a, str>,
        /// Empty if it has none.
        params: Members<'a>,
    },
    /// The answer to a request.
    Response {
        /// The request's. `None` unless it is a string or a number.
        id: Option<Raw<'a>>,
        /// Its `result`, or its `error`.
        outcome: Result<Raw<'a>, RpcError>,
    },
}

/// A message that awaits a response.
#[derive(Debug)]
pub struct Request<'a> {
    /// A string or a number, as it was written.
    pub id: Raw<'a>,
    /// Such as `tools/call`.
    pub method: Cow<'a, str>,
    /// Empty if it has none.
    pub params: Members<'a>,
    /// `params._meta`.
    pub meta: Members<'a>,
}

/// The `error` of a response.
#[derive(Clone, Debug)]
pub struct RpcError {
    /// One of the constants of this type, or a server's own.
    pub code: i64,
    /// What went wrong, for people.
    pub message: String,
    /// Any details for programs, unparsed.
    pub data: Option<RawJson>,
}

impl<'a> Message<'a> {
    /// An error comes with the id to answer it under, if that could be read.
    pub fn parse(text: &'a str) -> Result<Self, (Option<Raw<'a>>, RpcError)> {
        let envelope = Members::parse(text).map_err(|reason| {
            let code = if Raw::new(text).is_ok() {
                RpcError::INVALID_REQUEST
            } else {
                RpcError::PARSE_ERROR
            };
            (
                None,
                RpcError::new(
                    code,
                    format!("The message is not one JSON-RPC object: {reason}."),
                ),
            )
        })?;
        let id = envelope.get("id").filter(|id| {
            id.is_string()
                || id
                    .text()
                    .starts_with(|c: char| c == '-' || c.is_ascii_digit())
        });
        let invalid = |what: &str| {
            (
                id,
                RpcError::new(RpcError::INVALID_REQUEST, format!("The message {what}.")),
            )
        };
        if envelope.string("jsonrpc").as_deref() != Some("2.0") {
            return Err(invalid(r#"lacks "jsonrpc": "2.0""#));
        }
        let Some(method) = envelope.string("method") else {
            return match (envelope.given("error"), envelope.get("result")) {
                (Some(error), _) => Ok(Message::Response {
                    id,
                    outcome: Err(RpcError::read(error)),
                }),
                (None, Some(result)) => Ok(Message::Response {
                    id,
                    outcome: Ok(result),
                }),
                (None, None) => Err(invalid("has no method")),
            };
        };
        let object = |parent: &Members<'a>, name: &str| {
            let members = parent
                .given(name)
                .map_or(Ok(Members::default()), Members::of);
            members.map_err(|reason| {
                (
                    id,
                    RpcError::invalid_params(format!("{name} cannot be read: {reason}.")),
                )
            })
        };
        let params = object(&envelope, "params")?;
        match (id, envelope.get("id")) {
            (Some(id), _) => Ok(Message::Request(Request {
                id,
                method,
                meta: object(&params, "_meta")?,
                params,
            })),
            (None, None) => Ok(Message::Notification { method, params }),
            (None, Some(_)) => Err(invalid("has an id that is neither a string nor a number")),
        }
    }

    /// A request, or without an id a notification.
    pub fn call(id: Option<u64>, method: &str, params: impl WriteJson) -> RawJson {
        ObjectWriter::new()
            .field("jsonrpc", "2.0")
            .optional("id", id)
            .field("method", method)
            .field("params", params)
            .finish()
    }

    /// The response to the request `id`. Without one, its id is `null`.
    pub fn response(id: Option<Raw<'_>>, outcome: &Result<impl WriteJson, RpcError>) -> RawJson {
        let envelope = ObjectWriter::new().field("jsonrpc", "2.0").field("id", id);
        match outcome {
            Ok(result) => envelope.field("result", result).finish(),
            Err(error) => envelope.field("error", error).finish(),
        }
    }
}

impl RpcError {
    /// The message is not JSON.
    pub const PARSE_ERROR: i64 = -32700;
    /// The message is JSON, but not JSON-RPC.
    pub const INVALID_REQUEST: i64 = -32600;
    /// The receiver has no such method.
    pub const METHOD_NOT_FOUND: i64 = -32601;
    /// The params do not fit the method.
    pub const INVALID_PARAMS: i64 = -32602;
    /// The receiver failed for a reason of its own.
    pub const INTERNAL: i64 = -32603;
    /// An HTTP header is missing, or disagrees with the body.
    pub const HEADER_MISMATCH: i64 = -32020;
    /// The request needs a capability that the client has not declared.
    pub const MISSING_CAPABILITY: i64 = -32021;
    /// The user must first visit a URL, as to sign in.
    pub const URL_ELICITATION_REQUIRED: i64 = -32042;
    /// The old generation's. The modern one says "invalid params".
    pub const RESOURCE_NOT_FOUND: i64 = -32002;
    /// The receiver does not speak the request's revision.
    pub const UNSUPPORTED_VERSION: i64 = -32022;
    /// The request was cancelled by its sender.
    pub const CANCELLED: i64 = -32800;

    /// An error with no `data`.
    pub fn new(code: i64, message: impl Into<String>) -> Self {
        RpcError {
            code,
            message: message.into(),
            data: None,
        }
    }

    /// An error with the code [`RpcError::INVALID_PARAMS`].
    pub fn invalid_params(message: impl Into<String>) -> Self {
        RpcError::new(Self::INVALID_PARAMS, message)
    }

    /// An error with the code [`RpcError::METHOD_NOT_FOUND`], which quotes the method.
    pub fn method_not_found(method: &str) -> Self {
        RpcError::new(
            Self::METHOD_NOT_FOUND,
            format!("There is no method {:?}.", clip(method, 100)),
        )
    }

    /// An error with the code [`RpcError::UNSUPPORTED_VERSION`], whose `data` lists the revisions that we
    /// speak.
    pub fn unsupported_version(requested: &str) -> Self {
        let requested = clip(requested, 100);
        let data = ObjectWriter::new()
            .field("supported", &Version::ALL.map(Version::as_str)[..])
            .field("requested", &requested);
        RpcError {
            data: Some(data.finish()),
            ..RpcError::new(
                Self::UNSUPPORTED_VERSION,
                format!("The protocol version {requested:?} is not supported."),
            )
        }
    }

    pub(crate) fn read(error: Raw<'_>) -> Self {
        let members = error.members().unwrap_or_default();
        RpcError {
            code: members
                .get("code")
                .and_then(Raw::integer)
                .unwrap_or(Self::INTERNAL),
            message: members
                .string("message")
                .unwrap_or(Cow::Borrowed(error.text()))
                .into_owned(),
            data: members.get("data").map(|data| data.to_raw()),
        }
    }

    /// An error with the code [`RpcError::INTERNAL`].
    pub fn internal(message: impl Into<String>) -> Self {
        RpcError::new(Self::INTERNAL, message)
    }

    /// Whether the server will not begin until the client has done something.
    pub fn asks_for_a_precondition(&self) -> bool {
        matches!(
            self.code,
            Self::MISSING_CAPABILITY | Self::URL_ELICITATION_REQUIRED
        )
    }

    /// Whether the server turned the request down before any tool could see it.
    pub fn is_about_the_envelope(&self) -> bool {
        matches!(
            self.code,
            Self::PARSE_ERROR | Self::INVALID_REQUEST | Self::UNSUPPORTED_VERSION
                ..=Self::HEADER_MISMATCH
        )
    }
}

impl WriteJson for RpcError {
    fn write_json(&self, out: &mut String) {
        ObjectWriter::new()
            .field("code", self.code)
            .field("message", &self.message)
            .optional("data", self.data.as_ref())
            .write_json(out);
    }
}

/// The notification that gives up on a request.
pub fn cancellation(id: u64) -> RawJson {
    Message::call(
        None,
        "notifications/cancelled",
        ObjectWriter::new().field("requestId", id),
    )
}
