//! What a handler of the console gives.

use axum::response::{IntoResponse, Response};

use super::layout;
use crate::rejection::Rejection;

pub(super) type Page = Result<Response, ErrorPage>;

/// A rejection, as a page.
pub(super) struct ErrorPage(pub Rejection);

impl<T: Into<Rejection>> From<T> for ErrorPage {
    fn from(cause: T) -> Self {
        ErrorPage(cause.into())
    }
}

impl IntoResponse for ErrorPage {
    fn into_response(self) -> Response {
        (self.0.status, layout::error(&self.0)).into_response()
    }
}
