//! A request that could not be read, answered as `application/problem+json`.

use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{FromRequestParts, Path, Query};
use axum::response::{IntoResponse, Response};
use http::header::{CONTENT_TYPE, WWW_AUTHENTICATE};
use http::request::Parts;
use http::{HeaderValue, Method, StatusCode, Uri};
use interlock_engine::{Refusal, StoreError};
use interlock_json::{ObjectWriter, RawJson, clip};
use serde::de::DeserializeOwned;

#[derive(Debug)]
pub(crate) struct Rejection {
    pub(crate) status: StatusCode,
    pub(crate) detail: String,
    pub(crate) challenge: Option<HeaderValue>,
}

/// A response's extension, for the console, which shows it as a page.
#[derive(Clone)]
pub(crate) struct Detail(pub String);

pub(crate) type Handled = Result<Response, Rejection>;

impl Rejection {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        Rejection {
            status,
            detail: detail.into(),
            challenge: None,
        }
    }

    pub fn bad_request(detail: impl Into<String>) -> Self {
        Rejection::new(StatusCode::BAD_REQUEST, detail)
    }

    pub fn store(error: StoreError) -> Self {
        Refusal::Store(error).into()
    }

    pub fn not_found(detail: impl Into<String>) -> Self {
        Rejection::new(StatusCode::NOT_FOUND, detail)
    }
}

impl From<Refusal> for Rejection {
    fn from(refusal: Refusal) -> Self {
        let status = match refusal {
            Refusal::NotFound(_) => StatusCode::NOT_FOUND,
            Refusal::WrongState(_) => StatusCode::CONFLICT,
            Refusal::Forbidden(_) => StatusCode::FORBIDDEN,
            Refusal::Unfit(_) => StatusCode::BAD_REQUEST,
            Refusal::Store(_) => StatusCode::SERVICE_UNAVAILABLE,
        };
        Rejection::new(status, refusal.to_string())
    }
}

impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        let problem = ObjectWriter::new()
            .field("type", "about:blank")
            .field("title", self.status.canonical_reason())
            .field("status", self.status.as_u16())
            .field("detail", clip(&self.detail, 2000));
        let mut response = json(problem.finish());
        *response.status_mut() = self.status;
        response.headers_mut().insert(
            CONTENT_TYPE,
            HeaderValue::from_static("application/problem+json"),
        );
        response.extensions_mut().insert(Detail(self.detail));
        let plain =
            (self.status == StatusCode::UNAUTHORIZED).then_some(HeaderValue::from_static("Bearer"));
        if let Some(challenge) = self.challenge.or(plain) {
            response.headers_mut().insert(WWW_AUTHENTICATE, challenge);
        }
        response
    }
}

pub(crate) fn json(body: RawJson) -> Response {
    (
        [(CONTENT_TYPE, HeaderValue::from_static("application/json"))],
        body.into_string(),
    )
        .into_response()
}

pub(crate) async fn no_such_route(uri: Uri) -> Rejection {
    Rejection::not_found(format!(
        "There is no route {}. MCP is at /mcp/AGENT, and the API below /v1/agents/AGENT.",
        uri.path()
    ))
}

pub(crate) async fn wrong_method(method: Method) -> Rejection {
    Rejection::new(
        StatusCode::METHOD_NOT_ALLOWED,
        format!("This route does not take {method}. The Allow header says what it takes."),
    )
}

/// axum's [`Path`], with our rejection.
pub(crate) struct InPath<T>(pub T);

/// axum's [`Query`], with our rejection.
pub(crate) struct InQuery<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for InPath<T> {
    type Rejection = Rejection;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Rejection> {
        let unreadable = |error: PathRejection| Rejection::bad_request(error.body_text());
        Path::from_request_parts(parts, state)
            .await
            .map(|Path(value)| InPath(value))
            .map_err(unreadable)
    }
}

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for InQuery<T> {
    type Rejection = Rejection;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Rejection> {
        let unreadable = |error: QueryRejection| Rejection::bad_request(error.body_text());
        Query::try_from_uri(&parts.uri)
            .map(|Query(value)| InQuery(value))
            .map_err(unreadable)
    }
}
