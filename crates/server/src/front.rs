//! What every request meets first: the check of its site, and for a call, a short way past the router.

use axum::Router;
use axum::body::Body;
use axum::extract::{FromRequestParts, Request, State};
use axum::response::{IntoResponse, Response};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};
use http::Method;
use tower_service::Service;

use crate::caller::Known;
use crate::rejection::InQuery;
use crate::{Doors, api, mcp, site};

#[derive(Clone)]
pub struct Front {
    pub(crate) doors: Option<Doors>,
    pub(crate) router: Router,
}

impl Front {
    pub fn answer(&self, request: Request<Body>) -> BoxFuture<'static, Response> {
        let request = match site::check(
            &self.doors.as_ref().map(Doors::access).unwrap_or_default(),
            request,
        ) {
            Ok(request) => request,
            Err(rejection) => return ready(rejection.into_response()).boxed(),
        };
        let is_one_step = |agent: &str| !agent.is_empty() && !agent.contains('/');
        let (path, doors) = (
            request.uri().path(),
            self.doors
                .as_ref()
                .filter(|_| request.method() == Method::POST && request.uri().query().is_none()),
        );
        match doors.cloned() {
            Some(doors)
                if path == "/mcp" || path.strip_prefix("/mcp/").is_some_and(is_one_step) =>
            {
                let (mut head, body) = request.into_parts();
                let handled = async move {
                    let visitor = mcp::Visitor::from_request_parts(&mut head, &doors).await?;
                    mcp::post(State(doors), visitor, Request::from_parts(head, body)).await
                };
                handled.map(IntoResponse::into_response).boxed()
            }
            Some(doors)
                if path
                    .strip_prefix("/v1/agents/")
                    .and_then(|rest| rest.strip_suffix("/calls"))
                    .is_some_and(is_one_step) =>
            {
                let (mut head, body) = request.into_parts();
                let handled = async move {
                    let caller = Known::from_request_parts(&mut head, &doors).await?;
                    api::calls::make(
                        State(doors),
                        caller,
                        InQuery(api::calls::NoOptions {}),
                        Request::from_parts(head, body),
                    )
                    .await
                };
                handled.map(IntoResponse::into_response).boxed()
            }
            _ => self
                .router
                .clone()
                .call(request)
                .map(|Ok(response)| response)
                .boxed(),
        }
    }
}
