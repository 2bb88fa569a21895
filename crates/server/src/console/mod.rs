//! The operators' pages, rendered here and embedded in the binary. All of them work without a script.

mod actions;
mod budgets;
mod call;
mod calls;
mod card;
mod catalog;
mod chart;
mod cookie;
mod form;
mod inbox;
mod layout;
mod observed;
mod parts;
mod pauses;
mod rollback;
mod run;
mod session;
mod sign_in;

use axum::Router;
use axum::extract::Request;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderName, HeaderValue, StatusCode};

use crate::doors::Doors;
use crate::rejection::Detail;

const HEADERS: [(&str, &str); 4] = [
    (
        "content-security-policy",
        "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    ),
    ("cache-control", "no-store"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

pub(crate) fn routes() -> Router<Doors> {
    let file =
        |kind: &'static str, text: &'static str| get(async move || ([(CONTENT_TYPE, kind)], text));
    Router::new()
        .route("/console", get(inbox::show))
        .route("/console/", get(async || Redirect::to("/console")))
        .route("/console/calls", get(calls::show))
        .route(
            "/console/calls/{id}",
            get(call::show).post(actions::on_call),
        )
        .route("/console/run", get(run::show).post(actions::on_run))
        .route("/console/pauses", get(pauses::show).post(pauses::act))
        .route("/console/observed", get(observed::show))
        .route("/console/budgets", get(budgets::show))
        .route("/console/catalog", get(catalog::show))
        .route(
            "/console/sign-in",
            get(sign_in::depart).post(sign_in::with_token),
        )
        .route(sign_in::CALLBACK, get(sign_in::arrive))
        .route("/console/sign-out", post(sign_in::sign_out))
        .route(
            "/console/style.css",
            file("text/css; charset=utf-8", include_str!("style.css")),
        )
        .route(
            "/console/live.js",
            file("text/javascript; charset=utf-8", include_str!("live.js")),
        )
        .route(
            "/console/icon.svg",
            file("image/svg+xml", include_str!("icon.svg")),
        )
}

/// Whether it is for the console, or is a browser's for an address that no program's route has.
pub(crate) fn is_for_a_page(request: &Request) -> bool {
    let path = request.uri().path();
    let wanted = request.headers().get(ACCEPT);
    let is_browser = wanted.is_some_and(|kinds| kinds.as_bytes().starts_with(b"text/html"));
    let is_for_programs = ["/v1/", "/mcp", "/models/", "/metrics"]
        .iter()
        .any(|start| path.starts_with(start));
    path.starts_with("/console") || (is_browser && !is_for_programs)
}

/// Shows a rejection as a page, and adds the headers that keep other sites out.
pub(crate) fn as_page(mut response: Response) -> Response {
    if let Some(Detail(mut detail)) = response.extensions_mut().remove() {
        if response.status() == StatusCode::NOT_FOUND && detail.starts_with("There is no route") {
            detail = "There is no page at this address.".into();
        }
        response = (response.status(), layout::error(&detail)).into_response();
    }
    let header = |(name, value)| {
        (
            HeaderName::from_static(name),
            HeaderValue::from_static(value),
        )
    };
    response.headers_mut().extend(HEADERS.map(header));
    response
}
