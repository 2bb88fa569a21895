//! A backend on HTTP, with the credentials that its requests carry.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use http::header::AUTHORIZATION;
use http::{Request, Response, StatusCode};
use interlock_contract::Secrets;
use interlock_engine::Caller;
use interlock_web::{Body, Failure, Origin, Tls};

use crate::tokens::{Login, Source, Token, Tokens, User};

/// Clones share its connections and its tokens.
#[derive(Clone)]
pub struct Remote {
    pub(crate) origin: Arc<Origin>,
    tokens: Option<Arc<Tokens>>,
    /// Whose tokens it uses, if each user has their own.
    user: Option<User>,
    has_refused: Arc<AtomicBool>,
}

impl PartialEq for Remote {
    fn eq(&self, other: &Self) -> bool {
        self.origin == other.origin && self.source() == other.source()
    }
}

impl Remote {
    /// One that needs nothing but the origin's own headers.
    pub fn plain(origin: Arc<Origin>) -> Self {
        Remote::new(origin, None)
    }

    /// One that is reached with the token that `interlock login` has kept for its URL.
    pub fn signed_in(origin: Arc<Origin>) -> Self {
        let login = Login::new(&origin.url(), Vec::new(), Tls::default());
        Remote::new(origin, Some(Source::Login(login)))
    }

    /// Whether it has answered a request with 401.
    pub fn has_refused(&self) -> bool {
        self.has_refused.load(Ordering::Relaxed)
    }

    pub(crate) fn new(origin: Arc<Origin>, source: Option<Source>) -> Self {
        Remote {
            origin,
            tokens: source.map(|source| Arc::new(Tokens::new(source))),
            user: None,
            has_refused: Arc::default(),
        }
    }

    pub(crate) fn source(&self) -> Option<&Source> {
        self.tokens.as_ref().map(|tokens| &*tokens.source)
    }

    pub(crate) fn has_user_tokens(&self) -> bool {
        matches!(self.source(), Some(Source::Service(_)))
    }

    /// `None` unless each user has tokens of their own.
    pub(crate) fn user_of(&self, caller: &Caller) -> Option<User> {
        self.has_user_tokens().then(|| User {
            tenant: caller.tenant.clone(),
            subject: caller.subject.clone(),
        })
    }

    /// The same backend, with every request made as `user`.
    pub(crate) fn as_user(&self, user: Option<User>) -> Self {
        Remote {
            user,
            ..self.clone()
        }
    }

    /// The tokens that a reply to its requests could repeat.
    pub(crate) fn secrets(&self) -> Secrets {
        let tokens = self.tokens.as_ref();
        tokens
            .map(|tokens| tokens.secrets_of(&self.user))
            .unwrap_or_default()
    }

    /// As [`Origin::send`]. A 401 says that the request was not taken, so it is sent once more with
    /// a new token.
    pub(crate) async fn send(
        &self,
        request: Request<Bytes>,
        has_effect: bool,
        may_send: &(dyn Fn() -> bool + Sync),
    ) -> Result<Response<Body>, Failure> {
        let response = match &self.tokens {
            None => self.origin.send(request, has_effect, may_send).await?,
            Some(tokens) => Box::pin(self.send_with(tokens, request, has_effect, may_send)).await?,
        };
        if response.status() == StatusCode::UNAUTHORIZED {
            self.has_refused.store(true, Ordering::Relaxed);
        }
        Ok(response)
    }

    async fn send_with(
        &self,
        tokens: &Tokens,
        request: Request<Bytes>,
        has_effect: bool,
        may_send: &(dyn Fn() -> bool + Sync),
    ) -> Result<Response<Body>, Failure> {
        let no_token = |why| Failure::NotSent(format!("no token could be had: {why}"));
        let carrying = |token: &Token| {
            let mut request = request.clone();
            request
                .headers_mut()
                .insert(AUTHORIZATION, token.header.clone());
            request
        };
        let token = tokens.get(&self.user, None).await.map_err(no_token)?;
        let response = self
            .origin
            .send(carrying(&token), has_effect, may_send)
            .await?;
        if response.status() != StatusCode::UNAUTHORIZED {
            return Ok(response);
        }
        self.has_refused.store(true, Ordering::Relaxed);
        let renewed = tokens
            .get(&self.user, Some(&token))
            .await
            .map_err(no_token)?;
        self.origin
            .send(carrying(&renewed), has_effect, may_send)
            .await
    }
}
