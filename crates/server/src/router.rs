//! Which handler serves which route.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::routing::{any, delete, get, post};
use interlock_contract::{Limits, OnCut};
use interlock_web::Origin;

use crate::capacity::{Capacity, GUARD_BYTES};
use crate::doors::Doors;
use crate::front::Front;
use crate::guard::Proxy;
use crate::{admin, api, auth, console, guard, mcp, rejection};

impl Doors {
    /// All of the gateway's HTTP routes.
    pub fn front(&self) -> Front {
        let router = Router::new()
            .route("/mcp", post(mcp::post).get(mcp::get).delete(mcp::delete))
            .route(
                "/mcp/{agent}",
                post(mcp::post).get(mcp::get).delete(mcp::delete),
            )
            .route("/v1/agents/{agent}/tools", get(api::tools::list))
            .route("/v1/agents/{agent}/calls", post(api::calls::make))
            .route(
                "/v1/agents/{agent}/calls/{id}",
                get(api::calls::show).delete(api::calls::withdraw),
            )
            .route(
                "/v1/agents/{agent}/runs/{run}/finish",
                post(api::runs::finish),
            )
            .route(
                "/v1/agents/{agent}/calls/{id}/confirm",
                post(api::calls::confirm),
            )
            .route("/v1/agents/{agent}/turns", post(api::turns::take))
            .route("/models/{*rest}", any(guard::named))
            .route("/metrics", get(api::metrics::page))
            .route("/v1/openapi.json", get(api::openapi))
            .route(auth::METADATA_PATH, get(api::metadata::show))
            .route(
                "/.well-known/oauth-protected-resource/{*resource}",
                get(api::metadata::show),
            )
            .route("/v1/admin/events", get(admin::events::list))
            .route("/v1/admin/export", get(admin::calls::export))
            .route("/v1/admin/calls", get(admin::calls::list))
            .route("/v1/admin/calls/{id}", get(admin::calls::show))
            .route("/v1/admin/calls/{id}/{action}", post(admin::calls::act))
            .route("/v1/admin/runs/{run}", get(admin::runs::show))
            .route("/v1/admin/runs/{run}/{action}", post(admin::runs::act))
            .route(
                "/v1/admin/pauses",
                get(admin::pauses::list).post(admin::pauses::make),
            )
            .route("/v1/admin/pauses/{id}", delete(admin::pauses::lift))
            .route("/v1/admin/reload", post(admin::reload::reload))
            .route("/healthz", get(api::probes::health))
            .route("/readyz", get(api::probes::readiness))
            .merge(console::routes());
        Front {
            takes_calls: true,
            ..self.front_of(router)
        }
    }

    /// The operators' pages alone.
    pub fn console_front(&self) -> Front {
        self.front_of(console::routes())
    }

    fn front_of(&self, routes: Router<Doors>) -> Front {
        let router = routes
            .fallback(rejection::no_such_route)
            .method_not_allowed_fallback(rejection::wrong_method)
            .with_state(self.clone());
        Front {
            doors: Some(self.clone()),
            takes_calls: false,
            router,
        }
    }
}

/// The guard alone, for one API at the root path.
pub fn guard_alone(origin: Arc<Origin>, on_cut: OnCut) -> Front {
    let proxy = Proxy {
        name: "default".into(),
        origin,
        on_cut,
        limits: Limits::default(),
        capacity: Capacity::new(GUARD_BYTES),
        metrics: Arc::default(),
    };
    let router = Router::new()
        .route("/healthz", get(api::probes::health))
        .route("/readyz", get(api::probes::health))
        .route(
            "/metrics",
            get(async |State(proxy): State<Proxy>| proxy.metrics.page()),
        )
        .fallback(async |State(proxy): State<Proxy>, request: Request| {
            proxy.forward(request, 0).await
        })
        .with_state(proxy);
    Front {
        doors: None,
        takes_calls: false,
        router,
    }
}
