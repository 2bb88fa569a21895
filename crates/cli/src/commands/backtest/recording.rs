//! Stands in for every backend and every fact, with what was recorded.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use interlock_contract::{Catalog, OnUnknown, Retry, Secrets, Tool};
use interlock_engine::{
    Attempt, Capability, Generation, Output, Registered, Registry, Report, Signal, StandIn,
};
use interlock_json::{Json, WriteJson};

use super::recorded::{End, RecordedCall};

/// The latest result of each read in one run, by tool and arguments.
pub type Reads = HashMap<(String, String), Output>;

/// The call that is being judged, and what the engine has made known about it.
#[derive(Default)]
pub struct Scene {
    pub call: RecordedCall,
    pub reads: Reads,
    /// A read that it needs, and that its run did not make.
    pub missing_read: Option<String>,
    /// It went on with no rules, for want of that read.
    pub is_unjudged: bool,
    pub failed_check: Option<String>,
    /// A read whose result it needs, and of which the record has only text.
    pub read_as_text: Option<String>,
}

pub struct Recording {
    /// The tools that reconcile another.
    pub reconciling_reads: Vec<String>,
    scene: Mutex<Scene>,
    /// Each tool with no rules. A call that cannot be judged goes on as one of these, so that the
    /// later calls of its run see it.
    unjudged: Mutex<Registry>,
}

struct RecordedTool {
    name: String,
    is_read: bool,
    recording: Arc<Recording>,
}

impl Recording {
    pub fn serve(catalog: &Catalog) -> (Arc<Recording>, Generation) {
        let reconciles = catalog.tools.values().filter_map(|tool| tool.reconcile());
        let reconciling_reads = reconciles.map(|how| how.read.tool.clone()).collect();
        let recording = Arc::new(Recording {
            reconciling_reads,
            scene: Mutex::default(),
            unjudged: Mutex::default(),
        });
        let catalog = catalog.with_each_tool(settle_at_once);
        let without_rules = catalog.with_each_tool(|tool| {
            tool.drop_rules();
            tool.releases.clear();
            tool.bind.retain(|(_, value)| !value.reads_world());
        });
        *recording
            .unjudged
            .lock()
            .unwrap_or_else(PoisonError::into_inner) = recording.registry_of(&without_rules);
        let registry = recording.registry_of(&catalog);
        let mut generation = Generation::new(catalog, registry);
        generation.stand_in = Some(recording.clone());
        (recording, generation)
    }

    pub fn scene(&self) -> MutexGuard<'_, Scene> {
        self.scene.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn registry_of(self: &Arc<Self>, catalog: &Catalog) -> Registry {
        let mut registry = Registry::default();
        for tool in catalog.tools.values() {
            let recorded = RecordedTool {
                name: tool.name.clone(),
                is_read: !tool.is_write(),
                recording: self.clone(),
            };
            registry.register(tool.clone(), Arc::new(recorded));
        }
        registry
    }
}

/// A record has only how a call ended.
fn settle_at_once(tool: &mut Tool) {
    tool.retry = Retry::NONE;
    tool.fallbacks.clear();
    tool.errors.clear();
    tool.follow = None;
    tool.output_schema = None;
    tool.on_unknown = OnUnknown::Hold;
}

/// An export hides what is sensitive.
pub fn is_masked(text: &str) -> bool {
    text.contains(Secrets::MASK)
}

impl StandIn for Recording {
    fn fact(&self, name: &str) -> Option<Json> {
        self.scene()
            .call
            .facts
            .get(name)
            .filter(|value| !is_masked(value.to_raw().as_str()))
            .cloned()
    }

    fn unjudged(&self, tool: &Registered) -> Option<Arc<Registered>> {
        let mut scene = self.scene();
        scene.missing_read.as_ref()?;
        scene.is_unjudged = true;
        self.unjudged
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .get(&tool.contract.name)
            .cloned()
    }

    fn note_failed_check(&self, rule: String) {
        self.scene().failed_check = Some(rule);
    }
}

#[async_trait]
impl Capability for RecordedTool {
    async fn attempt(&self, attempt: Attempt) -> Report {
        let mut scene = self.recording.scene();
        let read = (self.name.clone(), Json::from(attempt.arguments).canonical());
        let no_effect = Report::NoEffect {
            code: None,
            why: "The record has it so".into(),
        };
        // No tool is read for its own facts.
        if scene.call.tool != self.name {
            let Some(output) = scene.reads.get(&read).cloned() else {
                scene.missing_read = Some(self.name.clone());
                return no_effect;
            };
            if output.result().as_raw().is_string() {
                scene.read_as_text = Some(self.name.clone());
            }
            return Report::answered(Signal::Success, output);
        }
        scene.reads.remove(&read);
        match scene.call.end.clone() {
            End::Succeeded(output) => {
                if self.is_read && !is_masked(output.result().as_str()) {
                    scene.reads.insert(read, output.clone());
                }
                Report::answered(Signal::Success, output)
            }
            End::NoEffect => no_effect,
            End::Untold => Report::answered(Signal::Success, Output::Value(Json::Null.to_raw())),
        }
    }
}
