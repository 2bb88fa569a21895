//! What the tests stand on: engines over one store, and a backend that does as it is told.

mod backend;
mod node;

use std::sync::Arc;

use interlock_contract::Catalog;
use interlock_engine::{
    Action, Answer, CallRequest, Caller, Decision, Engine, Generation, Notifier, Registry, RunKey,
    RunName, Status,
};
use interlock_store::MemoryStore;

pub use backend::{Backend, Step, http};
pub use node::{Link, NodeStore};

use crate::intercept::Intercepted;
use crate::time::{SeededRng, VirtualClock};

pub struct Bench {
    pub engine: Engine,
    pub backend: Arc<Backend>,
    pub store: Arc<NodeStore>,
    catalog: Catalog,
    pub clock: Arc<VirtualClock>,
    rng: Arc<SeededRng>,
}

/// A write named `name` with the plainest answers. Any of them can be replaced in `fields`.
pub fn write(name: &str, fields: &str) -> String {
    let plainest = "effect: write, description: W., input: { type: object }, safe_in: [loop, chain], approval: never, idempotency: none, retry: none, rate_limit: none, on_unknown: hold, rollback: irreversible";
    format!("  {name}: {{ <<: {{ {plainest} }}, {fields} }}\n")
}

pub fn read(name: &str, fields: &str) -> String {
    format!(
        "  {name}: {{ <<: {{ effect: read, description: R., input: {{ type: object }} }}, {fields} }}\n"
    )
}

pub const KEYED: &str = "input: { required: [key] }, idempotency: { key: key }";

pub fn request(tool: &str, arguments: &str) -> CallRequest {
    CallRequest::new(Caller::anonymous("acme", "default"), tool, arguments)
}

/// The status, and the error's code if there is one.
pub fn verdict(answer: &Answer) -> String {
    let replayed = if answer.replayed { " replayed" } else { "" };
    format!(
        "{}{replayed}{}",
        answer.status.name(),
        answer
            .error
            .as_ref()
            .map(|error| format!(" {}", error.code))
            .unwrap_or_default()
    )
}

impl Bench {
    /// `tools` are entries of the catalog's `tools`, and may go on with other sections.
    pub async fn new(tools: &str) -> Bench {
        Bench::start(catalog(tools), None, None).await
    }

    pub async fn with_notifier(tools: &str, notifier: Arc<dyn Notifier>) -> Bench {
        Bench::start(catalog(tools), None, Some(notifier)).await
    }

    /// Another process on the same store and backend.
    pub async fn another_node(&self) -> Bench {
        Bench::start(self.catalog.clone(), Some(self), None).await
    }

    /// Another process, with a changed catalog.
    pub async fn with_catalog(&self, tools: &str) -> Bench {
        Bench::start(catalog(tools), Some(self), None).await
    }

    /// Changes the catalog to one whose tools cannot be run.
    pub async fn reload(&self, tools: &str) {
        let next = Generation::new(catalog(tools), Registry::default());
        self.engine.swap(Arc::new(next)).await.unwrap();
    }

    async fn start(
        catalog: Catalog,
        beside: Option<&Bench>,
        notifier: Option<Arc<dyn Notifier>>,
    ) -> Bench {
        let new_clock = || Arc::new(VirtualClock::starting_at(1_800_000_000_000));
        let clock = beside.map_or_else(new_clock, |first| first.clock.clone());
        let rng = beside.map_or_else(|| Arc::new(SeededRng::new(1)), |first| first.rng.clone());
        let backend = beside
            .map(|first| first.backend.clone())
            .unwrap_or_default();
        let store = match beside {
            Some(first) => first.store.sibling(),
            None => NodeStore::new(Arc::new(MemoryStore::new(clock.clone()))),
        };

        let mut registry = Registry::default();
        for tool in catalog.tools.values() {
            let fallback =
                |place| backend.capability(&format!("{}/{place}", tool.name), store.clone());
            let fallbacks = (0..tool.fallbacks.len()).map(fallback).collect();
            registry.register_with_fallbacks(
                tool.clone(),
                backend.capability(&tool.name, store.clone()),
                fallbacks,
            );
        }
        let mut generation = Generation::new(catalog.clone(), registry);
        generation.notifier = notifier;
        let link = Arc::new(Intercepted(store.clone()));
        let engine = Engine::start(Arc::new(generation), link, clock.clone(), rng.clone())
            .await
            .unwrap();
        engine.start_background_work();
        Bench {
            engine,
            backend,
            store,
            catalog,
            clock,
            rng,
        }
    }

    pub async fn call(&self, tool: &str, arguments: &str) -> Answer {
        self.engine.call(request(tool, arguments)).await
    }

    pub async fn verdict(&self, tool: &str, arguments: &str) -> String {
        verdict(&self.call(tool, arguments).await)
    }

    pub async fn in_run(&self, run: &str, tool: &str, arguments: &str) -> Answer {
        self.engine
            .call(CallRequest {
                run: Some(RunName::Named(run.into())),
                ..request(tool, arguments)
            })
            .await
    }

    /// The verdict on each of `calls`, made in turn in one run.
    pub async fn verdicts_in_run(&self, run: &str, calls: &[(&str, &str)]) -> Vec<String> {
        let mut verdicts = Vec::new();
        for (tool, arguments) in calls {
            verdicts.push(verdict(&self.in_run(run, tool, arguments).await));
            pass("1ms").await;
        }
        verdicts
    }

    /// The call's verdict after an operator's action, or why the action was refused.
    pub async fn decide(&self, id: &str, action: Action) -> String {
        self.engine
            .decide(id, action, operator())
            .await
            .map_or_else(
                |refusal| refusal.to_string(),
                |call| verdict(&call.answer()),
            )
    }

    /// Makes a call, and dies `after` that.
    pub async fn crash_during(&self, after: &str, tool: &str, arguments: &str) {
        give_up_after(after, self.call(tool, arguments)).await;
        self.store.set(Link::Dead);
    }

    pub async fn status_of(&self, id: &str) -> Status {
        self.engine.find(id).await.unwrap().status
    }
}

fn catalog(tools: &str) -> Catalog {
    Catalog::parse(
        "interlock.yaml".as_ref(),
        &format!("version: 1\ntools:\n{tools}"),
    )
    .unwrap_or_else(|faults| panic!("{faults}"))
}

pub async fn pass(duration: &str) {
    tokio::time::sleep(interlock_contract::parse_duration(duration).unwrap()).await;
}

/// Gives up on `call` as a client with a timeout does.
pub async fn give_up_after(patience: &str, call: impl Future<Output = Answer>) {
    tokio::select! {
        answer = call => panic!("it was answered: {answer:?}"),
        () = pass(patience) => {}
    }
}

pub fn operator() -> Decision {
    Decision {
        by: interlock_engine::Person::new("oncall", interlock_engine::Via::Key),
        reason: Some("looked into it".into()),
    }
}

pub fn run_named(id: &str) -> RunKey {
    RunKey::named("acme", "", id)
}

pub fn resolved(happened: bool) -> Action {
    Action::Resolve {
        happened,
        result: None,
    }
}
