//! The gateways of one schedule. One that has died is started anew when it is next wanted.

use std::sync::{Arc, LazyLock, Mutex};

use interlock_contract::{Catalog, OnUnknown};
use interlock_engine::{Engine, Generation, Registry, Store};

use crate::backend::Tool;
use crate::dice::Sim;
use crate::intercept::Intercepted;
use crate::node::Node;
use crate::sabotage::Sabotage;
use crate::stores::Stores;
use crate::time::{SeededRng, VirtualClock};

const NODES: usize = 3;

static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
    Catalog::parse("catalog.yaml".as_ref(), include_str!("catalog.yaml")).unwrap()
});

pub type Running = (Engine, Arc<Node>);

pub struct Cluster {
    pub sim: Sim,
    pub store: Arc<dyn Store>,
    clock: Arc<VirtualClock>,
    rng: Arc<SeededRng>,
    /// The last gateway's catalog does not have this tool, as during a rollout.
    missing_tool: Option<&'static str>,
    nodes: Mutex<[Option<Running>; NODES]>,
}

impl Cluster {
    pub fn new(seed: u64, sim: Sim, stores: &Stores, missing_tool: Option<&'static str>) -> Self {
        let clock = Arc::new(VirtualClock::starting_at(1_800_000_000_000));
        Cluster {
            sim,
            store: stores.empty(clock.clone()),
            clock,
            rng: Arc::new(SeededRng::new(!seed)),
            missing_tool,
            nodes: Mutex::default(),
        }
    }

    pub async fn any_node(&self) -> Running {
        self.node(self.sim.below(NODES as u64) as usize).await
    }

    /// The first has every tool.
    pub async fn node(&self, index: usize) -> Running {
        let running = self.nodes.lock().unwrap()[index].clone();
        if let Some((engine, node)) = running
            && !node.is_dead()
        {
            return (engine, node);
        }
        let node = Node::new(self.sim.clone(), self.store.clone());
        let missing_tool = if index == NODES - 1 {
            self.missing_tool
        } else {
            None
        };
        let generation = Arc::new(self.generation(&node, missing_tool));
        let store = Arc::new(Intercepted(node.clone()));
        let engine = Engine::start(generation, store, self.clock.clone(), self.rng.clone())
            .await
            .unwrap();
        engine.start_background_work();
        self.nodes.lock().unwrap()[index]
            .insert((engine, node))
            .clone()
    }

    fn generation(&self, node: &Arc<Node>, missing_tool: Option<&str>) -> Generation {
        let mut catalog = CATALOG.clone();
        catalog
            .tools
            .retain(|name, _| Some(name.as_str()) != missing_tool);
        let mut registry = Registry::default();
        for mut contract in catalog.tools.values().cloned() {
            if self.sim.sabotage == Sabotage::ResendOnUnknown && contract.name == "held" {
                // The loader would refuse this.
                let contract = Arc::make_mut(&mut contract);
                contract.on_unknown = OnUnknown::Retry;
                contract.idempotency.idempotent = true;
            }
            let tool = |name: &str| {
                Arc::new(Tool {
                    name: name.into(),
                    node: node.clone(),
                })
            };
            let own = tool(&contract.name);
            let fallbacks = vec![tool("fallback") as _; contract.fallbacks.len()];
            registry.register_with_fallbacks(contract, own, fallbacks);
        }
        Generation::new(catalog, registry)
    }
}
