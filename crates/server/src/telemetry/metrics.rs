//! The metrics, in Prometheus's text format. Every label's values come from the catalog, and none from a caller.

use std::sync::atomic::{AtomicU64, Ordering};

use axum::response::{IntoResponse, Response};
use http::header::CONTENT_TYPE;
use interlock_engine::{Counts, Engine, Happening, Observation, Status};
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::{Metric, Registry};

use super::runs::SeenRuns;
use crate::stall::unsent_bytes;

type Labels<const N: usize> = [(&'static str, String); N];

const SECONDS: [f64; 9] = [0.001, 0.005, 0.025, 0.1, 0.5, 1.0, 5.0, 30.0, 120.0];

pub(crate) struct Metrics {
    registry: Registry,
    calls: Family<Labels<4>, Counter>,
    replays: Family<Labels<1>, Counter>,
    durations: Family<Labels<1>, Histogram, fn() -> Histogram>,
    waiting: Family<[(&'static str, &'static str); 1], Gauge>,
    fact_reads: Family<Labels<2>, Counter>,
    reserved: Family<Labels<1>, Counter<f64, AtomicU64>>,
    resource_waits: Family<Labels<1>, Counter<f64, AtomicU64>>,
    fallbacks: Family<Labels<1>, Counter>,
    observed: Family<Labels<3>, Counter>,
    runs: Family<Labels<1>, Counter>,
    run_calls: Family<Labels<1>, Counter>,
    seen_runs: SeenRuns,
    damaged: Gauge,
    in_flight: Gauge,
    records_waiting: Gauge,
    records_lost: Counter,
    pub ledger_up: Gauge,
    pub pauses: Gauge,
    unsent_reply_bytes: Gauge,
    pub guarded_replies: Family<Labels<1>, Counter>,
    pub unjudged_replies: Family<Labels<1>, Counter>,
    pub withheld_calls: Family<Labels<2>, Counter>,
    pub guard_retries: Family<Labels<1>, Counter>,
}

impl Default for Metrics {
    fn default() -> Self {
        fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
            let metric = M::default();
            registry.register(name, help, metric.clone());
            metric
        }
        let mut registry = Registry::with_prefix("interlock");
        let all = &mut registry;
        let durations =
            Family::new_with_constructor((|| Histogram::new(SECONDS)) as fn() -> Histogram);
        all.register(
            "call_duration_seconds",
            "From a call's arrival to its answer",
            durations.clone(),
        );
        Metrics {
            durations,
            calls: add(all, "calls", "Answers that were given"),
            replays: add(all, "replays", "Answers that were an earlier call's"),
            waiting: add(all, "calls_waiting", "Unsettled calls in the ledger"),
            fact_reads: add(all, "fact_reads", "Reads that were made for a fact"),
            reserved: add(
                all,
                "budget_reserved",
                "What calls have reserved, whether or not it came back",
            ),
            resource_waits: add(
                all,
                "resource_wait_seconds",
                "Time that calls waited for a resource that they then got",
            ),
            observed: add(
                all,
                "observed",
                "Calls that an observed rule would have stopped",
            ),
            runs: add(all, "runs", "Runs that have made a call here"),
            run_calls: add(all, "run_calls", "Calls that were made in a run"),
            seen_runs: SeenRuns::default(),
            fallbacks: add(all, "fallbacks", "Sends to a fallback"),
            damaged: add(all, "calls_damaged", "Calls whose record cannot be read"),
            in_flight: add(all, "calls_in_flight", "Calls that this process holds"),
            records_waiting: add(
                all,
                "records_waiting",
                "Answered reads and refusals not yet in the ledger",
            ),
            records_lost: add(
                all,
                "records_lost",
                "Answered reads and refusals that were never recorded",
            ),
            pauses: add(all, "pauses", "Pauses that hold"),
            ledger_up: add(all, "ledger_up", "Whether the ledger could be read"),
            unsent_reply_bytes: add(
                all,
                "unsent_reply_bytes",
                "Bytes of large replies that clients have yet to read",
            ),
            guarded_replies: add(
                all,
                "guard_replies",
                "Replies that the model guard has read",
            ),
            unjudged_replies: add(
                all,
                "guard_unjudged_replies",
                "Replies to requests with tools, in a shape that the guard does not know",
            ),
            withheld_calls: add(
                all,
                "guard_withheld_calls",
                "Tool calls that the model guard left out",
            ),
            guard_retries: add(all, "guard_retries", "Requests that followed a cut turn"),
            registry,
        }
    }
}

impl Metrics {
    pub fn count(&self, seen: &Observation<'_>) {
        let Observation {
            answer,
            tool,
            agent,
            took,
            ..
        } = seen;
        if let Some(run) = seen.run {
            let agent = [("agent", agent.to_string())];
            self.run_calls.get_or_create(&agent).inc();
            if self.seen_runs.note(run) {
                self.runs.get_or_create(&agent).inc();
            }
        }
        let tool = [("tool", as_label(tool.unwrap_or_default()))];
        let code = answer
            .error
            .as_ref()
            .map(|error| error.code.clone())
            .unwrap_or_default();
        self.durations
            .get_or_create(&tool)
            .observe(took.as_secs_f64());
        if answer.replayed {
            self.replays.get_or_create(&tool).inc();
        }
        let [tool] = tool;
        self.calls
            .get_or_create(&[
                ("agent", agent.to_string()),
                tool,
                ("status", answer.status.name().into()),
                ("code", code),
            ])
            .inc();
    }

    pub fn note(&self, happening: Happening<'_>) {
        let label = |tool: &str| [("tool", tool.to_owned())];
        match happening {
            Happening::FactRead { tool, error } => {
                let labels = [
                    ("tool", tool.into()),
                    ("code", error.unwrap_or_default().into()),
                ];
                self.fact_reads.get_or_create(&labels).inc();
            }
            Happening::ResourceTaken { tool, waited } => {
                self.resource_waits
                    .get_or_create(&label(tool))
                    .inc_by(waited.as_secs_f64());
            }
            Happening::Reserved { budget, amount } => {
                self.reserved
                    .get_or_create(&[("budget", budget.into())])
                    .inc_by(amount.to_f64());
            }
            Happening::Observed { tool, observed } => {
                let labels = [
                    ("tool", tool.into()),
                    ("rule", as_label(&observed.rule)),
                    ("code", observed.code.clone()),
                ];
                self.observed.get_or_create(&labels).inc();
            }
            Happening::FellBack { tool } => {
                self.fallbacks.get_or_create(&label(tool)).inc();
            }
        }
    }

    pub fn set_counts(&self, counts: Counts) {
        for (status, count) in [
            (Status::Pending, counts.pending),
            (Status::Unknown, counts.unknown),
        ] {
            self.waiting
                .get_or_create(&[("status", status.name())])
                .set(count as i64);
        }
        self.damaged.set(counts.damaged as i64);
    }

    pub fn set_load(&self, engine: &Engine) {
        self.in_flight.set(engine.calls_in_flight() as i64);
        self.records_waiting.set(engine.records_waiting() as i64);
        self.records_lost
            .inner()
            .fetch_max(engine.records_lost(), Ordering::Relaxed);
    }

    pub fn page(&self) -> Response {
        self.unsent_reply_bytes.set(unsent_bytes() as i64);
        let mut text = String::new();
        encode(&mut text, &self.registry).ok();
        (
            [(
                CONTENT_TYPE,
                "application/openmetrics-text; version=1.0.0; charset=utf-8",
            )],
            text,
        )
            .into_response()
    }
}

/// A rule, or the name of a wrapped tool, may hold anything, and the encoder escapes nothing.
fn as_label(text: &str) -> String {
    text.replace(['"', '\\', '\n'], "_")
}
