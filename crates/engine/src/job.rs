//! A call whose arguments its contract has accepted, with what runs it.

use std::sync::Arc;

use interlock_contract::{Arguments, EventType, Facts, Variables};
use interlock_json::{Json, Object, RawJson, WriteJson};
use interlock_ledger::{Call, Caller, Millis, Problem, Terms};

use crate::generation::Generation;
use crate::registry::Registered;
use crate::request::Context;
use crate::variables::stored_facts;

#[derive(Clone)]
pub(crate) struct Job {
    /// The one that the call starts and ends on.
    pub generation: Arc<Generation>,
    pub tool: Arc<Registered>,
    pub arguments: Arc<Arguments>,
    pub caller: Arc<Caller>,
    /// Those of its latest judgement. `None` before it has any.
    pub facts: Option<Arc<Facts>>,
    pub meta: Option<RawJson>,
    pub context: Option<Context>,
}

impl Job {
    /// Validates and binds `given`.
    pub fn accept(
        generation: &Arc<Generation>,
        tool: &Arc<Registered>,
        given: Object,
        caller: Arc<Caller>,
        call_id: &str,
    ) -> Result<Job, Problem> {
        let variables = || caller.variables(call_id, &tool.contract.name);
        let max_depth = generation.catalog.limits.argument_depth;
        let arguments = tool
            .contract
            .accept(given, max_depth, variables)
            .map_err(Problem::rejected)?;
        Ok(Job {
            generation: generation.clone(),
            tool: tool.clone(),
            arguments: Arc::new(arguments),
            caller,
            facts: None,
            meta: None,
            context: None,
        })
    }

    /// The job of a stored call, validated anew. It fails unless it would send just what was
    /// recorded, to the same place.
    pub fn of_stored(
        generation: &Arc<Generation>,
        tool: &Arc<Registered>,
        call: &Call,
    ) -> Result<Job, Problem> {
        let changed = |what: &str| Err(Problem::changed_since_approval(what));
        if call.terms().effect != Some(tool.contract.effect) {
            return changed("The tool");
        }
        if call.terms().destination.as_ref() != Some(&tool.destination) {
            return changed("The tool's destination");
        }
        let intent = call.intent();
        let caller = Arc::new(intent.caller());
        let mut job = Job::accept(generation, tool, intent.given_arguments(), caller, &call.id)?;
        let stored = intent.bound_arguments();
        let stored_value = |name: &str, _: &_| stored.get(name).cloned().ok_or_else(String::new);
        let Ok(arguments) = tool.contract.bind_late(&job.arguments, stored_value) else {
            return changed("What would be sent");
        };
        job.arguments = Arc::new(arguments);
        job.facts = Some(Arc::new(stored_facts(call, &tool.contract)));
        if Json::from(job.all_arguments()).canonical()
            != Json::from(intent.all_arguments()).canonical()
        {
            return changed("What would be sent");
        }
        Ok(job)
    }

    /// The job for the id under which the call is really sent, which a bound value may be made from.
    pub fn under_id(self, call_id: &str) -> Result<Job, Problem> {
        let mut bound = self.tool.contract.bind.iter();
        if !bound.any(|(_, value)| value.reads_field("call", "id")) {
            return Ok(self);
        }
        let given = self.arguments.given().clone();
        let job = Job::accept(&self.generation, &self.tool, given, self.caller, call_id)?;
        Ok(Job {
            meta: self.meta,
            context: self.context,
            ..job
        })
    }

    /// The job with the values that are bound from its facts and the clock.
    pub fn bind_late(mut self, call_id: &str, now: Millis) -> Result<Job, Problem> {
        let variables = self
            .variables(call_id, now)
            .with_object("args", self.arguments.given());
        let bound = self
            .tool
            .contract
            .bind_late(&self.arguments, |_, value| value.value(&variables));
        self.arguments = Arc::new(bound.map_err(Problem::rejected)?);
        Ok(self)
    }

    /// `args`, `caller`, `call`, `now` and `facts`.
    pub fn variables(&self, call_id: &str, now: Millis) -> Variables {
        let variables = self.caller.variables(call_id, &self.tool.contract.name);
        self.with_own_variables(variables, now)
    }

    /// Adds `args`, `now` and `facts`.
    pub fn with_own_variables(&self, variables: Variables, now: Millis) -> Variables {
        let variables = if self.arguments.bound().is_empty() {
            variables.with_object("args", self.arguments.given())
        } else {
            variables.with_object("args", &self.all_arguments())
        };
        let variables = variables.with_now(now);
        match &self.facts {
            Some(facts) => facts.added_to(variables),
            None => Facts::default().added_to(variables),
        }
    }

    /// The bound values as a record keeps them.
    pub fn bound_record(&self) -> Option<RawJson> {
        let bound = self.arguments.bound();
        (!bound.is_empty()).then(|| bound.to_raw())
    }

    pub fn max_reply_bytes(&self) -> usize {
        self.generation.catalog.limits.reply_bytes
    }

    pub fn all_arguments(&self) -> Object {
        self.arguments.all().cloned().collect()
    }
}

pub(crate) fn terms_of(generation: &Generation, tool: &Registered) -> Terms {
    let webhook = generation.catalog.webhook.as_ref();
    let mut terms = Terms::of(&tool.contract, &tool.destination, webhook.is_some());
    terms.notifies_of = webhook
        .filter(|webhook| webhook.events != EventType::NEEDING_A_PERSON)
        .map(|webhook| webhook.events.clone());
    terms.omit = generation.omitted_from(&tool.contract);
    terms
}
