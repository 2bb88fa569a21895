//! The doors through which calls reach the engine: MCP on stdio and HTTP, and the HTTP API. And the
//! model guard, which keeps cut calls from reaching a framework.

mod admin;
mod api;
mod body;
mod caller;
mod fields;
mod guard;
mod listener;
mod mcp;
mod metrics;
mod rejection;
mod site;

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::routing::{any, get, post};
use interlock_engine::Engine;
use interlock_mcp::server::{Identity, InFlight};

pub use admin::Operator;
pub use guard::{Models, guard_alone};
pub use listener::{ListenError, Listener};
pub use mcp::serve_stdio;

/// What every door needs.
#[derive(Clone)]
pub struct Doors(Arc<Shared>);

struct Shared {
    engine: Engine,
    identity: Identity,
    in_flight: InFlight,
    operator: Option<Operator>,
    models: Models,
    guard_room: Arc<guard::Room>,
    metrics: Arc<metrics::Metrics>,
}

impl Doors {
    /// `identity` is what MCP clients are told about the server. Without an operator, no admin route opens.
    pub fn new(engine: Engine, identity: Identity, operator: Option<Operator>, models: Models) -> Self {
        Doors(Arc::new(Shared {
            engine,
            identity,
            in_flight: InFlight::default(),
            operator,
            models,
            guard_room: Arc::default(),
            metrics: Arc::default(),
        }))
    }

    pub fn router(&self) -> Router {
        Router::new()
            .route("/mcp", post(mcp::post_to_only_agent))
            .route("/mcp/{agent}", post(mcp::post))
            .route("/v1/agents/{agent}/tools", get(api::tools::list))
            .route("/v1/agents/{agent}/calls", post(api::calls::make))
            .route("/v1/agents/{agent}/calls/{id}", get(api::calls::show))
            .route("/v1/agents/{agent}/runs/{run}/finish", post(api::runs::finish))
            .route("/v1/agents/{agent}/turns", post(api::turns::take))
            .route("/models/{*rest}", any(guard::named))
            .route("/metrics", get(async |State(doors): State<Doors>| doors.0.metrics.page()))
            .route("/v1/admin/calls", get(admin::calls::list))
            .route("/v1/admin/calls/{id}", get(admin::calls::show))
            .route("/v1/admin/calls/{id}/{action}", post(admin::calls::act))
            .route("/v1/admin/runs/{run}", get(admin::runs::show))
            .route("/v1/admin/runs/{run}/{action}", post(admin::runs::act))
            .route("/healthz", get(api::probes::health))
            .route("/readyz", get(api::probes::readiness))
            .fallback(rejection::no_such_route)
            .method_not_allowed_fallback(rejection::wrong_method)
            .layer(axum::middleware::map_request(site::only_local))
            .with_state(self.clone())
    }

    fn engine(&self) -> &Engine {
        &self.0.engine
    }

    /// Arguments may come as a string, where escapes take room, and in an envelope.
    fn max_message_bytes(&self) -> usize {
        2 * self.engine().generation().catalog.limits.argument_bytes + (64 << 10)
    }
}
