//! The operators' pages, rendered here and embedded in the binary. All of them work without a script.

mod actions;
mod call;
mod calls;
mod catalog;
mod chart;
mod inbox;
mod layout;
mod page;
mod parts;
mod run;
mod session;

use axum::Router;
use axum::response::{Redirect, Response};
use axum::routing::{get, post};
use http::header::CONTENT_TYPE;
use http::{HeaderName, HeaderValue};

use crate::doors::Doors;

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
    let guarded = async |mut response: Response| {
        response.headers_mut().extend(HEADERS.map(|(name, value)| {
            (
                HeaderName::from_static(name),
                HeaderValue::from_static(value),
            )
        }));
        response
    };
    Router::new()
        .route("/console", get(inbox::show))
        .route("/console/", get(async || Redirect::to("/console")))
        .route("/console/calls", get(calls::show))
        .route(
            "/console/calls/{id}",
            get(call::show).post(actions::on_call),
        )
        .route("/console/run", get(run::show).post(actions::on_run))
        .route("/console/catalog", get(catalog::show))
        .route("/console/sign-in", post(session::sign_in))
        .route("/console/sign-out", post(session::sign_out))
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
        .layer(axum::middleware::map_response(guarded))
}
