//! The gateways of one schedule. One that has died is started anew when it is next wanted.

use std::sync::{Arc, LazyLock, Mutex};

use interlock_contract::{Catalog, OnUnknown};
use interlock_engine::{Engine, Generation, Registry, Store};
use interlock_store::MemoryStore;

use crate::backend::Tool;
use crate::node::Node;
use crate::schedule::Sabotage;
use crate::truth::Sim;
use crate::world::VirtualWorld;

pub const NODES: usize = 3;

static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
    Catalog::parse("catalog.yaml".as_ref(), include_str!("catalog.yaml")).unwrap()
});

type Running = (Engine, Arc<Node>);

pub struct Cluster {
    pub sim: Sim,
    pub store: Arc<dyn Store>,
    world: Arc<VirtualWorld>,
    sabotage: Sabotage,
    nodes: Mutex<[Option<Running>; NODES]>,
}

impl Cluster {
    pub fn new(seed: u64, sabotage: Sabotage) -> Self {
        let world = Arc::new(VirtualWorld::new(!seed));
        Cluster {
            sim: Sim::new(seed),
            store: Arc::new(MemoryStore::new(world.clone())),
            world,
            sabotage,
            nodes: Mutex::default(),
        }
    }

    pub async fn any_node(&self) -> Running {
        let index = self.sim.below(NODES as u64) as usize;
        let alive = self.nodes.lock().unwrap()[index]
            .clone()
            .filter(|(_, node)| !node.is_dead());
        if let Some(alive) = alive {
            return alive;
        }
        let (node, catalog, mut registry) = (
            Node::new(self.sim.clone(), self.store.clone(), self.sabotage),
            CATALOG.clone(),
            Registry::default(),
        );
        for mut contract in catalog.tools.values().cloned() {
            // What the loader refuses: the engine is told that a backend which pays twice can be retried.
            if self.sabotage == Sabotage::ResendOnUnknown && contract.name == "held" {
                let contract = Arc::make_mut(&mut contract);
                (contract.on_unknown, contract.idempotency.idempotent) = (OnUnknown::Retry, true);
            }
            registry.register(
                contract.clone(),
                Arc::new(Tool {
                    name: contract.name.clone(),
                    node: node.clone(),
                }),
            );
        }
        let engine = Engine::start(
            Generation::new(catalog, registry),
            node.clone(),
            self.world.clone(),
        )
        .await
        .unwrap();
        engine.start_upkeep();
        self.nodes.lock().unwrap()[index]
            .insert((engine, node))
            .clone()
    }
}
