//! A sign-in that lasts. The cookie is a random secret, and the store has its hash, so that every
//! gateway knows the session, and its end.

use axum::body::Body;
use http::request::Parts;
use interlock_contract::Digest;
use interlock_engine::{Clock, Entry, EntryKind, Millis, StoreError, SystemClock};
use serde::{Deserialize, Serialize};

use super::cookie::Cookie;
use super::form::{Form, cross_site};
use crate::auth::{Operator, bearer};
use crate::doors::Doors;
use crate::rejection::Rejection;

pub(super) const COOKIE: Cookie = Cookie {
    name: "interlock_session",
    seconds: 12 * 3600,
};

pub(super) struct Session {
    pub operator: Operator,
    /// In each of our forms. Another site cannot know it.
    pub proof: String,
}

/// What the store keeps. It is held against the catalog at each request, so a reload can revoke it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SignedIn {
    /// See [`seal`].
    WithToken(Digest),
    WithProvider {
        issuer: String,
        operator: Operator,
    },
}

impl Session {
    /// `None` if the request has none that holds. A program may show its token instead.
    pub async fn of(doors: &Doors, head: &Parts) -> Result<Option<Self>, Rejection> {
        let (secret, operator) = if let Some(token) = bearer(&head.headers) {
            (token.to_owned(), Some(doors.operator(Some(token)).await?))
        } else if let Some(secret) = COOKIE.value_in(&head.headers) {
            let operator = operator_of(doors, &secret)
                .await
                .map_err(Rejection::store)?;
            (secret, operator)
        } else {
            return Ok(None);
        };
        let proof = Digest::of(&["console", &secret]).to_string();
        Ok(operator.map(|operator| Session { operator, proof }))
    }

    /// Gives the cookie's secret.
    pub async fn begin_with_token(doors: &Doors, token: &str) -> Result<String, Rejection> {
        let secret = new_secret(doors);
        begin(
            doors,
            &secret,
            &SignedIn::WithToken(seal(&secret, &Digest::of_key(token))),
        )
        .await?;
        Ok(secret)
    }

    /// Gives the cookie's secret.
    pub async fn begin_with_provider(
        doors: &Doors,
        issuer: String,
        operator: Operator,
    ) -> Result<String, Rejection> {
        let secret = new_secret(doors);
        begin(doors, &secret, &SignedIn::WithProvider { issuer, operator }).await?;
        Ok(secret)
    }

    pub async fn end(doors: &Doors, secret: &str) -> Result<(), StoreError> {
        let engine = doors.engine();
        for entry in engine
            .entries(EntryKind::Session, Some(key_of(secret)))
            .await?
        {
            engine
                .put_entry(Entry {
                    expires_at: 0,
                    ..entry
                })
                .await?;
        }
        Ok(())
    }

    pub async fn form(&self, head: &Parts, body: Body) -> Result<Form, Rejection> {
        let form = Form::read(head, body).await?;
        let is_ours =
            Digest::of_key(form.get("proof").unwrap_or_default()) == Digest::of_key(&self.proof);
        if is_ours { Ok(form) } else { Err(cross_site()) }
    }
}

async fn begin(doors: &Doors, secret: &str, signed_in: &SignedIn) -> Result<(), Rejection> {
    let unfit = |error: serde_json::Error| Rejection::store(StoreError(error.to_string()));
    let entry = Entry {
        kind: EntryKind::Session,
        key: key_of(secret),
        expires_at: SystemClock.now() + Millis::from(COOKIE.seconds) * 1000,
        record: serde_json::to_string(signed_in).map_err(unfit)?,
    };
    doors
        .engine()
        .put_entry(entry)
        .await
        .map_err(Rejection::store)
}

async fn operator_of(doors: &Doors, secret: &str) -> Result<Option<Operator>, StoreError> {
    let entries = doors
        .engine()
        .entries(EntryKind::Session, Some(key_of(secret)))
        .await?;
    let signed_in = entries
        .first()
        .and_then(|entry| serde_json::from_str(&entry.record).ok());
    let current = doors.current();
    let access = &current.parts.access;
    Ok(match signed_in {
        Some(SignedIn::WithToken(sealed)) => access
            .find_operator(doors.host().operator.as_ref(), |hash| {
                seal(secret, hash) == sealed
            }),
        Some(SignedIn::WithProvider { issuer, operator }) => {
            let provider = access
                .oidc
                .as_ref()
                .filter(|provider| *provider.issuer == issuer);
            provider
                .is_some_and(|provider| provider.admits(&operator.person))
                .then_some(operator)
        }
        None => None,
    })
}

/// Names a token's hash, to one who has the session's secret. The store alone gives no way to guess it.
fn seal(secret: &str, hash: &Digest) -> Digest {
    Digest::of(&["session's token", secret, &hash.to_string()])
}

fn key_of(secret: &str) -> String {
    Digest::of(&["session", secret]).to_string()
}

fn new_secret(doors: &Doors) -> String {
    doors.engine().new_secret() + &doors.engine().new_secret()
}
