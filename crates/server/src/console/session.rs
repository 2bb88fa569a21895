//! Signing in. The cookie is the operator's own token, so that every node knows it and a reload can revoke it.

use axum::body::Body;
use axum::extract::{FromRequestParts, State};
use axum::response::{IntoResponse, Redirect, Response};
use http::StatusCode;
use http::header::{COOKIE, HOST, ORIGIN, SET_COOKIE, WWW_AUTHENTICATE};
use http::request::Parts;
use interlock_contract::Digest;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::layout;
use super::page::{ErrorPage, Page};
use crate::admin::Operator;
use crate::auth::bearer;
use crate::body;
use crate::doors::Doors;
use crate::rejection::Rejection;

const COOKIE_NAME: &str = "interlock_operator";
const SESSION_SECONDS: u32 = 12 * 3600;

pub(super) struct Session {
    pub operator: String,
    /// In each of our forms. Another site cannot know it.
    pub proof: String,
}

pub(super) struct Form(Vec<(String, String)>);

impl FromRequestParts<Doors> for Session {
    type Rejection = Response;

    async fn from_request_parts(head: &mut Parts, doors: &Doors) -> Result<Self, Response> {
        let cookies = head
            .headers
            .get_all(COOKIE)
            .iter()
            .filter_map(|all| all.to_str().ok())
            .flat_map(|all| all.split(';'));
        let cookie = cookies
            .filter_map(|cookie| cookie.trim().strip_prefix(COOKIE_NAME)?.strip_prefix('='))
            .next();
        let token = bearer(&head.headers)
            .map(Into::into)
            .or(cookie.map(|token| percent_decode_str(token).decode_utf8_lossy()));
        let wanted = head
            .uri
            .path_and_query()
            .map_or("", |target| target.as_str());
        match Operator::of(doors, token.as_deref()).await {
            Ok(Operator(operator)) => Ok(Session {
                operator,
                proof: Digest::of(&["console", &token.unwrap_or_default()]).to_string(),
            }),
            Err(refusal) => Err((
                refusal.status,
                [(WWW_AUTHENTICATE, "Bearer")],
                layout::sign_in(wanted, false),
            )
                .into_response()),
        }
    }
}

impl Session {
    pub async fn form(&self, head: &Parts, body: Body) -> Result<Form, ErrorPage> {
        let form = Form::read(head, body).await?;
        let is_ours =
            Digest::of_key(form.get("proof").unwrap_or_default()) == Digest::of_key(&self.proof);
        if is_ours { Ok(form) } else { Err(cross_site()) }
    }
}

impl Form {
    /// Another port of this machine is another site too.
    async fn read(head: &Parts, body: Body) -> Result<Self, ErrorPage> {
        let header = |name| {
            head.headers
                .get(name)
                .map(|value| value.to_str().unwrap_or_default())
        };
        let is_own = match (header("sec-fetch-site"), header(ORIGIN.as_str())) {
            (Some(site), _) => site == "same-origin",
            (None, Some(origin)) => {
                origin.split_once("://").map(|(_, host)| host) == header(HOST.as_str())
            }
            (None, None) => true,
        };
        if !is_own {
            return Err(cross_site());
        }
        Ok(Form(
            form_urlencoded::parse(body::text(body, 1 << 20).await?.as_bytes())
                .into_owned()
                .collect(),
        ))
    }

    /// A field that was left blank is absent.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0
            .iter()
            .find(|(key, _)| key == name)
            .map(|(_, value)| value.trim())
            .filter(|value| !value.is_empty())
    }
}

fn cross_site() -> ErrorPage {
    ErrorPage(Rejection::new(
        StatusCode::FORBIDDEN,
        "Nothing was done: this form did not come from the console. Open the page again.",
    ))
}

pub(super) async fn sign_in(State(doors): State<Doors>, head: Parts, body: Body) -> Page {
    let form = Form::read(&head, body).await?;
    let is_page = |target: &&str| {
        target.starts_with("/console")
            && !target.contains("/sign-")
            && target.bytes().all(|byte| byte.is_ascii_graphic())
    };
    let token = form.get("token");
    let wanted = form.get("wanted").filter(is_page).unwrap_or("/console");
    if let Err(refusal) = Operator::of(&doors, token).await {
        return Ok((refusal.status, layout::sign_in(wanted, true)).into_response());
    }
    let is_secure = head
        .headers
        .get(ORIGIN)
        .is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
    let cookie = cookie(token.unwrap_or_default(), SESSION_SECONDS)
        + if is_secure { "; Secure" } else { "" };
    Ok(([(SET_COOKIE, cookie)], Redirect::to(wanted)).into_response())
}

pub(super) async fn sign_out(head: Parts, body: Body) -> Page {
    Form::read(&head, body).await?;
    Ok(([(SET_COOKIE, cookie("", 0))], Redirect::to("/console")).into_response())
}

fn cookie(token: &str, seconds: u32) -> String {
    format!(
        "{COOKIE_NAME}={}; Path=/console; Max-Age={seconds}; HttpOnly; SameSite=Lax",
        utf8_percent_encode(token, NON_ALPHANUMERIC)
    )
}
