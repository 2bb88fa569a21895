//! A form that a browser has posted.

use axum::body::Body;
use http::StatusCode;
use http::header::{HOST, ORIGIN};
use http::request::Parts;

use crate::body;
use crate::rejection::Rejection;

pub(super) struct Form(Vec<(String, String)>);

impl Form {
    /// Another port of this machine is another site too.
    pub async fn read(head: &Parts, body: Body) -> Result<Self, Rejection> {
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
        let text = body::text(body, 1 << 20).await?;
        Ok(Form(
            form_urlencoded::parse(text.as_bytes())
                .into_owned()
                .collect(),
        ))
    }

    /// A field that was left blank is absent.
    pub fn get(&self, name: &str) -> Option<&str> {
        let (_, value) = self.0.iter().find(|(key, _)| key == name)?;
        Some(value.trim()).filter(|value| !value.is_empty())
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.get(name).map(String::from)
    }
}

pub(super) fn cross_site() -> Rejection {
    Rejection::new(
        StatusCode::FORBIDDEN,
        "Nothing was done: this form did not come from the console. Open the page again.",
    )
}

pub(super) fn no_action() -> Rejection {
    Rejection::bad_request("The form names no action. Use one of its buttons.")
}
