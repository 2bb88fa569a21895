//! The doors through which calls reach the engine: MCP on stdio and HTTP, and the HTTP API. And the
//! model guard, which keeps cut calls from reaching a framework.

mod admin;
mod api;
mod auth;
mod body;
mod caller;
mod console;
mod fields;
mod front;
mod guard;
pub mod lanes;
mod listener;
mod mcp;
mod rejection;
mod room;
mod site;
mod stall;
mod telemetry;

use std::sync::Arc;

use axum::Router;
use axum::routing::{any, get, post};
use futures_util::future::BoxFuture;
use interlock_engine::Engine;
use interlock_json::RawJson;
use interlock_mcp::Sessions;
use interlock_mcp::client::Client;
use interlock_mcp::server::Hub;
use tokio_util::sync::CancellationToken;

pub use auth::{Access, OperatorToken};
pub use front::Front;
pub use guard::{Models, guard_alone};
pub use listener::{ListenError, Listener};
pub use telemetry::Exporter;

/// What every door needs.
#[derive(Clone)]
pub struct Doors(Arc<Shared>);

/// What the process around the doors can do for them.
#[derive(Default)]
pub struct Host {
    pub operator: Option<OperatorToken>,
    pub exporter: Option<Exporter>,
    pub reload: Option<Reload>,
    pub adopt: Option<Adopt>,
}

/// Fails with the reason why the old catalog stays.
pub type Reload = Arc<dyn Fn() -> BoxFuture<'static, Result<(), String>> + Send + Sync>;

/// See [`interlock_mcp::server::Tools::adopt`].
pub type Adopt =
    Box<dyn Fn(Arc<Client>, Vec<RawJson>) -> BoxFuture<'static, RawJson> + Send + Sync>;

struct Shared {
    engine: Engine,
    host: Host,
    hub: Arc<Hub>,
    sessions: Sessions,
    guard_room: Arc<room::Room>,
    metrics: Arc<telemetry::Metrics>,
}

impl Doors {
    pub fn new(engine: Engine, host: Host) -> Self {
        let source = engine.clone();
        let hub = Hub::new(move || source.new_secret());
        let metrics = Arc::<telemetry::Metrics>::default();
        engine.observe_with(Arc::new(telemetry::Telemetry {
            metrics: metrics.clone(),
            exporter: host.exporter.clone(),
        }));
        Doors(Arc::new(Shared {
            engine,
            host,
            hub,
            sessions: Sessions::default(),
            guard_room: room::Room::new(guard::MOST_BYTES),
            metrics,
        }))
    }

    /// Cancelling it ends every MCP stream, and every wait for a client.
    pub fn closing(&self) -> CancellationToken {
        self.0.hub.closing.clone()
    }

    pub fn front(&self) -> Front {
        let router = Router::new()
            .route("/mcp", post(mcp::post).get(mcp::get).delete(mcp::delete))
            .route(
                "/mcp/{agent}",
                post(mcp::post).get(mcp::get).delete(mcp::delete),
            )
            .route("/v1/agents/{agent}/tools", get(api::tools::list))
            .route("/v1/agents/{agent}/calls", post(api::calls::make))
            .route("/v1/agents/{agent}/calls/{id}", get(api::calls::show))
            .route(
                "/v1/agents/{agent}/runs/{run}/finish",
                post(api::runs::finish),
            )
            .route("/v1/agents/{agent}/turns", post(api::turns::take))
            .route("/models/{*rest}", any(guard::named))
            .route("/metrics", get(telemetry::page))
            .route("/v1/openapi.json", get(api::openapi))
            .route(auth::metadata::PATH, get(auth::metadata::show))
            .route(
                "/.well-known/oauth-protected-resource/{*resource}",
                get(auth::metadata::show),
            )
            .route("/v1/admin/export", get(admin::calls::export))
            .route("/v1/admin/calls", get(admin::calls::list))
            .route("/v1/admin/calls/{id}", get(admin::calls::show))
            .route("/v1/admin/calls/{id}/{action}", post(admin::calls::act))
            .route("/v1/admin/runs/{run}", get(admin::runs::show))
            .route("/v1/admin/runs/{run}/{action}", post(admin::runs::act))
            .route("/v1/admin/reload", post(admin::reload))
            .route("/healthz", get(api::probes::health))
            .route("/readyz", get(api::probes::readiness))
            .merge(console::routes())
            .fallback(rejection::no_such_route)
            .method_not_allowed_fallback(rejection::wrong_method)
            .with_state(self.clone());
        Front {
            doors: Some(self.clone()),
            router,
        }
    }

    fn engine(&self) -> &Engine {
        &self.0.engine
    }

    /// Arguments may come as a string, where escapes take room, and in an envelope.
    fn max_message_bytes(&self) -> usize {
        2 * self.engine().generation().catalog.limits.argument_bytes + (64 << 10)
    }
}
