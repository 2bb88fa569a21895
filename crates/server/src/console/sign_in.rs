//! Signing in, with a token or an identity provider, and signing out.

use axum::body::Body;
use axum::extract::{FromRequestParts, State};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use http::StatusCode;
use http::header::{ORIGIN, WWW_AUTHENTICATE};
use http::request::Parts;
use interlock_json::clip;
use maud::html;
use serde::Deserialize;

use super::cookie::Cookie;
use super::form::Form;
use super::session::{COOKIE, Session};
use super::{layout, parts};
use crate::auth::{Departure, Provider};
use crate::doors::Doors;
use crate::parts::Current;
use crate::rejection::{Handled, InQuery, Rejection};

pub(super) const CALLBACK: &str = "/console/callback";
/// Has a [`Departure`], and the page that was wanted.
const UNDER_WAY: Cookie = Cookie {
    name: "interlock_sign_in",
    seconds: 600,
};

#[derive(Deserialize)]
pub(super) struct Wanted {
    wanted: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Arrival {
    state: Option<String>,
    code: Option<String>,
    error: Option<String>,
}

impl FromRequestParts<Doors> for Session {
    type Rejection = Response;

    async fn from_request_parts(head: &mut Parts, doors: &Doors) -> Result<Self, Response> {
        let status = match Session::of(doors, head).await {
            Ok(Some(session)) => return Ok(session),
            Ok(None) => StatusCode::UNAUTHORIZED,
            Err(refusal) if refusal.status.is_client_error() => refusal.status,
            Err(trouble) => return Err(trouble.into_response()),
        };
        let wanted = head
            .uri
            .path_and_query()
            .map_or("", |target| target.as_str());
        Err((
            status,
            [(WWW_AUTHENTICATE, "Bearer")],
            page(doors, wanted, false),
        )
            .into_response())
    }
}

pub(super) async fn with_token(State(doors): State<Doors>, head: Parts, body: Body) -> Handled {
    let form = Form::read(&head, body).await?;
    let token = form.get("token");
    let wanted = own_page(form.get("wanted"));
    if let Err(refusal) = doors.operator(token).await {
        return Ok((refusal.status, page(&doors, wanted, true)).into_response());
    }
    let secret = Session::begin_with_token(&doors, token.unwrap_or_default()).await?;
    let origin = head.headers.get(ORIGIN);
    let is_secure = origin.is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
    Ok(([COOKIE.set(&secret, is_secure)], Redirect::to(wanted)).into_response())
}

/// Sends the browser to the identity provider.
pub(super) async fn depart(
    State(doors): State<Doors>,
    InQuery(query): InQuery<Wanted>,
    head: Parts,
) -> Handled {
    let current = doors.current();
    let wanted = own_page(query.wanted.as_deref());
    let Some(provider) = &current.parts.access.oidc else {
        return Ok(page(&doors, wanted, false));
    };
    let base = current.parts.access.public_url(&head);
    let (address, departure) = provider
        .depart(format!("{base}{CALLBACK}"))
        .await
        .map_err(failed)?;
    let kept =
        serde_json::to_string(&(departure, wanted)).map_err(|error| failed(error.to_string()))?;
    Ok((
        [UNDER_WAY.set(&kept, base.starts_with("https:"))],
        Redirect::to(&address),
    )
        .into_response())
}

pub(super) async fn arrive(
    State(doors): State<Doors>,
    InQuery(arrival): InQuery<Arrival>,
    head: Parts,
) -> Handled {
    let current = doors.current();
    let provider = provider_of(&current)?;
    let kept = UNDER_WAY.value_in(&head.headers);
    let kept: Option<(Departure, String)> = kept.and_then(|kept| serde_json::from_str(&kept).ok());
    let Some((departure, wanted)) =
        kept.filter(|(departure, _)| Some(&departure.state) == arrival.state.as_ref())
    else {
        return Err(Rejection::bad_request(
            "This sign-in was not begun in this browser at this address, or it took over ten minutes. Begin it again.",
        ));
    };
    let Some(code) = arrival.code else {
        let said = arrival.error.unwrap_or_else(|| "no code".into());
        let detail = format!(
            "You are not signed in: the identity provider answered {}.",
            clip(&said, 64)
        );
        return Err(Rejection::new(StatusCode::FORBIDDEN, detail));
    };
    let operator = provider.identify(departure, code).await.map_err(failed)?;
    if !provider.admits(&operator.person) {
        let name = &operator.person.name;
        let detail = format!(
            "{name} is in none of the groups that the catalog's auth.oidc.operators lists."
        );
        return Err(Rejection::new(StatusCode::FORBIDDEN, detail));
    }
    let secret =
        Session::begin_with_provider(&doors, provider.issuer.to_string(), operator).await?;
    let is_secure = current.parts.access.public_url(&head).starts_with("https:");
    let cookies = AppendHeaders([COOKIE.set(&secret, is_secure), UNDER_WAY.clear()]);
    Ok((cookies, Redirect::to(own_page(Some(&wanted)))).into_response())
}

pub(super) async fn sign_out(State(doors): State<Doors>, head: Parts, body: Body) -> Handled {
    Form::read(&head, body).await?;
    if let Some(secret) = COOKIE.value_in(&head.headers) {
        Session::end(&doors, &secret)
            .await
            .map_err(Rejection::store)?;
    }
    Ok(([COOKIE.clear()], Redirect::to("/console")).into_response())
}

fn provider_of(current: &Current) -> Result<&Provider, Rejection> {
    let provider = current.parts.access.oidc.as_ref();
    provider.ok_or_else(|| Rejection::not_found("The catalog has no auth.oidc."))
}

fn failed(why: String) -> Rejection {
    tracing::warn!(
        "a sign-in with the identity provider failed: {}",
        interlock_json::printable(&why)
    );
    Rejection::new(
        StatusCode::BAD_GATEWAY,
        "The identity provider could not sign you in. The gateway's log says why; check auth.oidc.",
    )
}

fn own_page(wanted: Option<&str>) -> &str {
    let is_page = |target: &&str| {
        let is_plain = target.len() < 1000 && target.bytes().all(|byte| byte.is_ascii_graphic());
        is_plain
            && target.starts_with("/console")
            && !target.contains("/sign-")
            && !target.starts_with(CALLBACK)
    };
    wanted.filter(is_page).unwrap_or("/console")
}

fn page(doors: &Doors, wanted: &str, was_wrong: bool) -> Response {
    let has_provider = doors.current().parts.access.oidc.is_some();
    let form = html! {
        form.card.narrow #sign-in method="post" action="/console/sign-in" {
            h1 { "Sign in" }
            @if was_wrong { p.banner.failed role="alert" { "That is no operator's token." } }
            @if has_provider {
                a.button.primary href=(parts::url("/console/sign-in", &[("wanted", wanted)])) autofocus {
                    "Sign in with your identity provider"
                }
            }
            input type="hidden" name="wanted" value=(wanted);
            label {
                "Operator's token"
                input type="password" name="token" autocomplete="current-password" required autofocus[!has_provider];
            }
            button.primary[!has_provider] { @if has_provider { "Use the token" } @else { "Sign in" } }
            p.faint {
                "Use your key from the catalog's " code { "auth.operators" } "."
                @if !has_provider { " If it has none, the gateway logs at its start where the token is." }
            }
        }
    };
    layout::document("Sign in", html! {}, form)
}
