//! The one way in for HTTP requests. What applies to all of them goes in [`Front::answer`].

use std::sync::LazyLock;

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::handler::Handler;
use axum::response::{IntoResponse, Response};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};
use http::Method;
use tower_service::Service;

use crate::auth::Access;
use crate::console;
use crate::doors::Doors;
use crate::{api, cors, mcp, site};

static NO_ACCESS: LazyLock<Access> = LazyLock::new(Access::default);

/// Answers HTTP requests, from a listener or from within the process.
#[derive(Clone)]
pub struct Front {
    /// `None` for the guard alone.
    pub(crate) doors: Option<Doors>,
    pub(crate) takes_calls: bool,
    pub(crate) router: Router,
}

impl Front {
    /// Checks the request's `Host` and `Origin`, and hands it to its route.
    pub fn answer(&self, request: Request<Body>) -> BoxFuture<'static, Response> {
        let current = self.doors.as_ref().map(Doors::current);
        let parts = current.as_ref().map(|current| &current.parts);
        let page = parts.and_then(|parts| cors::named_page(&parts.page_origins, &request));
        let access = parts.map_or(&*NO_ACCESS, |parts| &parts.access);
        if let Err(rejection) = site::check(access, request.headers(), page.is_some()) {
            return ready(rejection.into_response()).boxed();
        }
        match page {
            None => self.route(request),
            Some(page) if cors::is_preflight(&request) => {
                ready(cors::preflight(page, request.headers())).boxed()
            }
            Some(page) => {
                let answering = self.route(request);
                answering
                    .map(|response| cors::shared_with(page, response))
                    .boxed()
            }
        }
    }

    /// The two routes of tool calls are matched here, which spares them the router's allocations. They run the
    /// handlers and extractors that it would, so no middleware may be a layer of the router itself.
    fn route(&self, request: Request<Body>) -> BoxFuture<'static, Response> {
        if let Some(doors) = &self.doors
            && self.takes_calls
            && request.method() == Method::POST
        {
            let path = request.uri().path();
            if is_mcp(path) {
                return Handler::call(mcp::post, request, doors.clone());
            }
            if is_calls(path) {
                return Handler::call(api::calls::make, request, doors.clone());
            }
        }
        let is_page = self.doors.is_some() && console::is_for_a_page(&request);
        let routed = self.router.clone().call(request);
        let finish = move |response| {
            if is_page {
                console::as_page(response)
            } else {
                response
            }
        };
        routed.map(move |Ok(response)| finish(response)).boxed()
    }
}

fn is_mcp(path: &str) -> bool {
    path == "/mcp" || path.strip_prefix("/mcp/").is_some_and(is_one_step)
}

fn is_calls(path: &str) -> bool {
    let agent = path
        .strip_prefix("/v1/agents/")
        .and_then(|rest| rest.strip_suffix("/calls"));
    agent.is_some_and(is_one_step)
}

fn is_one_step(agent: &str) -> bool {
    !agent.is_empty() && !agent.contains('/')
}
