//! The state that all handlers share.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use interlock_engine::{CallRequest, Engine, Rng, SystemRng, Trace};
use interlock_json::RawJson;
use interlock_mcp::Sessions;
use interlock_mcp::client::Client;
use interlock_mcp::server::Hub;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::auth::{Access, Credential, OperatorToken};
use crate::capacity::{Capacity, GUARD_BYTES};
use crate::parts::{Current, DoorRuntime};
use crate::rejection::Rejection;
use crate::telemetry::{Exporter, Metrics, Telemetry, TraceContext};

/// What every door needs.
#[derive(Clone)]
pub struct Doors(Arc<Shared>);

/// What the process around the doors can do for them.
#[derive(Default)]
pub struct Host {
    /// An operator beside those of the catalog.
    pub operator: Option<OperatorToken>,
    /// Where spans go.
    pub exporter: Option<Exporter>,
    /// Without it, the reload route answers 409.
    pub reload: Option<Reload>,
    /// Set if the gateway wraps a server.
    pub adopt: Option<Adopt>,
}

/// Reads the catalog again. Fails with the reason why the old catalog stays.
pub type Reload = Arc<dyn Fn() -> BoxFuture<'static, Result<(), String>> + Send + Sync>;

/// Turns a wrapped server's definitions into the list that its client gets. See [`interlock_mcp::server::Tools::adopt`].
pub type Adopt =
    Box<dyn Fn(Arc<Client>, Vec<RawJson>) -> BoxFuture<'static, RawJson> + Send + Sync>;

struct Shared {
    runtime: Arc<DoorRuntime>,
    host: Host,
    hub: Arc<Hub>,
    sessions: Sessions,
    guard_capacity: Arc<Capacity>,
    metrics: Arc<Metrics>,
}

impl Doors {
    /// Also becomes the engine's observer, for metrics and spans.
    pub fn new(runtime: Arc<DoorRuntime>, host: Host) -> Self {
        let engine = &runtime.engine;
        let source = engine.clone();
        let hub = Hub::new(move || source.new_secret());
        let metrics = Arc::<Metrics>::default();
        engine.observe_with(Arc::new(Telemetry {
            metrics: metrics.clone(),
            exporter: host.exporter.clone(),
        }));
        Doors(Arc::new(Shared {
            runtime,
            host,
            hub,
            sessions: Sessions::default(),
            guard_capacity: Capacity::new(GUARD_BYTES),
            metrics,
        }))
    }

    /// Cancelling it ends every MCP stream, and every wait for a client.
    pub fn closing(&self) -> CancellationToken {
        self.0.hub.closing.clone()
    }

    pub(crate) fn engine(&self) -> &Engine {
        &self.0.runtime.engine
    }

    /// The generation that a new request goes to.
    pub(crate) fn current(&self) -> Current {
        self.0.runtime.served()
    }

    pub(crate) fn generations(&self) -> watch::Receiver<()> {
        self.0.runtime.generations()
    }

    pub(crate) fn host(&self) -> &Host {
        &self.0.host
    }

    pub(crate) fn hub(&self) -> &Arc<Hub> {
        &self.0.hub
    }

    pub(crate) fn sessions(&self) -> &Sessions {
        &self.0.sessions
    }

    pub(crate) fn guard_capacity(&self) -> &Arc<Capacity> {
        &self.0.guard_capacity
    }

    pub(crate) fn metrics(&self) -> &Arc<Metrics> {
        &self.0.metrics
    }

    /// See [`Access::identify`].
    pub(crate) async fn identify(
        &self,
        access: &Access,
        token: Option<&str>,
        wanted: &str,
    ) -> Result<Credential, Rejection> {
        access
            .identify(self.host().operator.as_ref(), token, wanted, None)
            .await
    }

    /// The upstream's span goes below ours if we export one, and below the caller's if not.
    pub(crate) fn follow_trace(&self, request: &mut CallRequest, context: Option<TraceContext>) {
        let parent = context.as_ref().map(|context| context.parent);
        let exports_spans = self.host().exporter.is_some();
        request.trace = exports_spans.then(|| Trace::below(parent, SystemRng.random()));
        if let Some(trace) = request.trace.or(parent) {
            let given = request
                .meta
                .as_ref()
                .map(RawJson::as_raw)
                .and_then(|meta| meta.members())
                .unwrap_or_default();
            request.meta = Some(
                given
                    .without(&["traceparent", "tracestate"])
                    .field("traceparent", trace.traceparent())
                    .optional("tracestate", context.and_then(|context| context.state))
                    .finish(),
            );
        }
    }

    /// Arguments may come as a string, where escapes add bytes, and in an envelope.
    pub(crate) fn max_message_bytes(&self) -> usize {
        2 * self.engine().generation().catalog.limits.argument_bytes + (64 << 10)
    }
}
