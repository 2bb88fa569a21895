//! Plays recorded calls through the engine, at their own times, and reads its verdicts.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use interlock_contract::{Catalog, Scope, Tool};
use interlock_engine::{
    Answer, CallRequest, Engine, Generation, Millis, RunName, Status, Store, code,
};
use interlock_store::MemoryStore;

use super::recorded::{End, Recorded, RecordedCall};
use super::recording::{Reads, Recording, Scene, is_masked};
use super::report::{Judgement, Report, Verdict};
use crate::approvers::approve_fully;
use crate::failure::Failure;
use crate::trial::{TrialClock, start_engine};

/// Calls and runs that have rested this long are forgotten, unless an identity lasts longer.
const REMEMBERED: Duration = Duration::from_secs(24 * 3600);
const CALLS_BETWEEN_SWEEPS: usize = 1000;

pub struct Replay {
    generation: Arc<Generation>,
    recording: Arc<Recording>,
    clock: Arc<TrialClock>,
    store: Arc<MemoryStore>,
    engine: Engine,
    /// By tenant, subject and run.
    runs: HashMap<[String; 3], RunSoFar>,
    /// Some tenant may come again, so its calls must be kept.
    has_lasting_tenants: bool,
    calls_since_sweep: usize,
}

#[derive(Default)]
struct RunSoFar {
    calls: usize,
    reads: Reads,
    last_at: Millis,
}

impl Replay {
    pub async fn start(catalog: &Catalog) -> Result<Self, Failure> {
        let (recording, generation) = Recording::serve(catalog);
        let generation = Arc::new(generation);
        let clock = TrialClock::at(0);
        let store = Arc::new(MemoryStore::new(clock.clone()));
        Ok(Replay {
            engine: start_engine(generation.clone(), store.clone(), clock.clone()).await?,
            generation,
            recording,
            clock,
            store,
            runs: HashMap::new(),
            has_lasting_tenants: false,
            calls_since_sweep: 0,
        })
    }

    pub async fn play(
        &mut self,
        mut recorded: Recorded,
        report: &mut Report,
    ) -> Result<(), Failure> {
        let caller = &recorded.caller;
        let key = [
            caller.tenant.clone(),
            caller.subject.clone(),
            recorded.run.clone().unwrap_or_default(),
        ];
        let mut run = self.runs.remove(&key).unwrap_or_default();
        self.clock.set(recorded.at);
        for call in std::mem::take(&mut recorded.calls) {
            if self.is_the_gateways_own(&recorded, &call) {
                continue;
            }
            let tool = call.tool.clone();
            let judgement = self.judge(&recorded, call, &mut run.reads).await;
            report.add(recorded.run.as_deref(), run.calls, &tool, judgement)?;
            run.calls += 1;
            self.calls_since_sweep += 1;
        }
        run.last_at = recorded.at;
        if !recorded.stands_alone && recorded.run.is_some() {
            self.runs.insert(key, run);
        }
        self.has_lasting_tenants |= !recorded.stands_alone;
        if self.calls_since_sweep >= CALLS_BETWEEN_SWEEPS {
            self.sweep(recorded.at).await?;
        }
        Ok(())
    }

    /// A ledger also has the reads that reconciled a call.
    fn is_the_gateways_own(&self, recorded: &Recorded, call: &RecordedCall) -> bool {
        let mut reconciles = self.recording.reconciling_reads.iter();
        recorded.run.is_none()
            && self
                .generation
                .contract(&recorded.caller.agent, &call.tool)
                .is_none()
            && reconciles.any(|read| *read == call.tool)
    }

    async fn judge(
        &self,
        recorded: &Recorded,
        mut call: RecordedCall,
        reads: &mut Reads,
    ) -> Judgement {
        let request = CallRequest {
            run: recorded.run.clone().map(RunName::Named),
            ..CallRequest::new(recorded.caller.clone(), &call.tool, &call.arguments)
        };
        let contract = self.generation.contract(&recorded.caller.agent, &call.tool);
        let mut lacks = contract.and_then(|tool| unknown_field(tool, recorded));
        if is_masked(&call.arguments) {
            lacks = Some("its arguments are masked".into());
        }
        if call.tool == "get_result" && contract.is_none() {
            return Judgement::of(Verdict::Allowed);
        }
        let has_run = !matches!(call.end, End::NoEffect);
        call.tool = self.generation.catalog.name_of(&call.tool).into();
        *self.recording.scene() = Scene {
            call,
            reads: std::mem::take(reads),
            ..Scene::default()
        };
        let answer = self.engine.call(request).await;
        let mut judgement = self.read_verdict(&answer, contract).await;
        if let Some(why) = lacks.filter(|_| !answer.replayed) {
            judgement = Judgement {
                rule: Some(why),
                ..Judgement::of(Verdict::Undecided)
            };
        }
        // The later calls of its run were made after it had run.
        if answer.status == Status::Pending && has_run {
            approve_fully(&self.engine, &answer.id, "backtest")
                .await
                .ok();
        }
        *reads = std::mem::take(&mut self.recording.scene().reads);
        judgement
    }

    async fn read_verdict(&self, answer: &Answer, contract: Option<&Tool>) -> Judgement {
        let (missing_read, read_as_text, failed_check) = {
            let mut scene = self.recording.scene();
            let missing_read = scene.missing_read.clone().filter(|_| scene.is_unjudged);
            (
                missing_read,
                scene.read_as_text.take(),
                scene.failed_check.take(),
            )
        };
        if answer.replayed {
            return Judgement::of(Verdict::Replayed);
        }
        if let Some(read) = missing_read {
            return Judgement {
                code: Some(code::FACT_UNAVAILABLE.into()),
                rule: Some(format!("its run has no equal read of {read}")),
                ..Judgement::of(Verdict::Undecided)
            };
        }
        // A framework may have made prose of what the backend gives as JSON.
        if let Some(read) =
            read_as_text.filter(|_| matches!(answer.status, Status::Refused | Status::Pending))
        {
            return Judgement {
                rule: Some(format!("the recorded result of {read} is not JSON")),
                ..Judgement::of(Verdict::Undecided)
            };
        }
        let is_observed = contract.is_some_and(|tool| !tool.observing.rules.is_empty());
        let mut call = None;
        if is_observed || answer.status == Status::Pending {
            call = self.engine.find(&answer.id).await.ok();
        }
        let code = answer.error.as_ref().map(|error| error.code.clone());
        let mut judgement = match answer.status {
            Status::Refused => Judgement {
                code,
                rule: failed_check.or_else(|| budget_of(answer)),
                ..Judgement::of(Verdict::Refused)
            },
            Status::Pending => {
                let gate = call.as_ref().and_then(|call| call.gate.as_ref());
                Judgement {
                    code,
                    rule: gate.map(|gate| gate.why.clone()),
                    ..Judgement::of(Verdict::Gated)
                }
            }
            _ => Judgement::of(Verdict::Allowed),
        };
        judgement.observed = call.map(|call| call.observed).unwrap_or_default();
        judgement
    }

    /// Keeps memory flat, however many calls there are.
    async fn sweep(&mut self, now: Millis) -> Result<(), Failure> {
        self.calls_since_sweep = 0;
        // With it go its copies of runs.
        self.engine.drain(Duration::ZERO).await;
        if self.has_lasting_tenants {
            self.runs
                .retain(|_, run| now - run.last_at < REMEMBERED.as_millis() as Millis);
            self.store.prune(REMEMBERED, usize::MAX).await.ok();
        } else if self.counts_over_tenants() {
            self.store.forget_calls();
        } else {
            self.store = Arc::new(MemoryStore::new(self.clock.clone()));
        }
        self.engine = start_engine(
            self.generation.clone(),
            self.store.clone(),
            self.clock.clone(),
        )
        .await?;
        Ok(())
    }

    fn counts_over_tenants(&self) -> bool {
        let catalog = &self.generation.catalog;
        let all_rules = catalog
            .tools
            .values()
            .flat_map(|tool| tool.all_rules().chain(&tool.observing.rules));
        let of_limits = all_rules
            .flat_map(|rules| &rules.rate_limits)
            .map(|limit| limit.scope);
        of_limits
            .chain(catalog.budgets.values().map(|budget| budget.scope))
            .any(|scope| scope == Scope::Global)
    }
}

/// Says so if a rule reads a field of `caller` that the record does not have.
fn unknown_field(tool: &Tool, recorded: &Recorded) -> Option<String> {
    let is_read = |field: &&&str| {
        let all_rules = tool.rules_for(&recorded.caller.agent);
        let mut conditions =
            all_rules.flat_map(|rules| rules.expressions().chain(&rules.available_when));
        let mut binds = tool.bind.iter().map(|(_, value)| value);
        conditions.any(|rule| rule.reads_field("caller", field))
            || (**field == "claims" && binds.any(|value| value.reads_field("caller", field)))
    };
    recorded
        .unknown_fields
        .iter()
        .find(is_read)
        .map(|field| format!("the record has no caller.{field}"))
}

fn budget_of(answer: &Answer) -> Option<String> {
    let details = answer.error.as_ref()?.details.as_ref()?;
    Some(format!(
        "the budget {}",
        details.as_raw().get("budget")?.string()?
    ))
}
