//! Reads a call's facts. Each read starts as soon as the facts that it needs are there.

use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::stream::{self, FuturesUnordered};
use futures_util::{StreamExt, TryStreamExt};
use interlock_contract::{Computed, Fact, FactSource, Facts, FollowUp, Next, Variables};
use interlock_json::{Json, MAX_DEPTH, WriteJson, parse, printable};
use interlock_ledger::{Millis, Output, Problem};

use super::own_read::{OwnRead, advice_on};
use crate::blocking;
use crate::engine::Engine;
use crate::job::Job;
use crate::observer::Happening;
use crate::variables::arguments_of;

const ITEMS_AT_ONCE: usize = 32;
/// For all of a call's reads together, since the ledger keeps them.
const MOST_BYTES: usize = 16 << 20;
/// A longer result is parsed on the blocking pool.
const LARGE_BYTES: usize = 64 << 10;

/// One reading of all of a call's facts.
struct Reading<'a> {
    engine: &'a Engine,
    job: &'a Job,
    bytes: AtomicUsize,
    /// It is for observed rules, and must use up nothing that a call needs.
    is_observed: bool,
}

impl Engine {
    /// Fails with `fact_unavailable`, at the first that cannot be had.
    pub(super) async fn read_facts(
        &self,
        job: &Job,
        call_id: &str,
        now: Millis,
    ) -> Result<Facts, Problem> {
        Reading::new(self, job, false)
            .all(&job.tool.contract.facts, call_id, now)
            .await
    }

    /// As [`Engine::read_facts`], for the facts of the observed rules.
    pub(super) async fn read_observed_facts(
        &self,
        job: &Job,
        call_id: &str,
        now: Millis,
    ) -> Result<Facts, Problem> {
        Reading::new(self, job, true)
            .all(&job.tool.contract.observing.facts, call_id, now)
            .await
    }
}

impl<'a> Reading<'a> {
    fn new(engine: &'a Engine, job: &'a Job, is_observed: bool) -> Self {
        Reading {
            engine,
            job,
            bytes: AtomicUsize::new(0),
            is_observed,
        }
    }

    async fn all(&self, declared: &[Fact], call_id: &str, now: Millis) -> Result<Facts, Problem> {
        let variables = self.job.variables(call_id, now);
        let mut facts = Facts::default();
        let mut waiting = Vec::from_iter(declared);
        let mut under_way = FuturesUnordered::new();
        loop {
            let is_ready = |fact: &mut &Fact| fact.needs.iter().all(|name| facts.has(name));
            for fact in waiting.extract_if(.., is_ready) {
                under_way.push(self.find_out(fact, facts.added_to(variables.clone())));
            }
            match under_way.try_next().await? {
                Some((name, value)) => facts.set_computed(name, value),
                None => return Ok(facts.in_the_order_of(declared)),
            }
        }
    }

    async fn find_out<'f>(
        &self,
        fact: &'f Fact,
        variables: Variables,
    ) -> Result<(&'f str, (Computed, Json)), Problem> {
        let unevaluated = |why: String| self.unevaluated(fact, &why);
        let is_wanted = fact
            .when
            .as_ref()
            .map_or(Ok(true), |when| when.holds(&variables));
        let stand_in = self.job.generation.stand_in.as_ref();
        let value = match (
            &fact.source,
            stand_in.and_then(|stand_in| stand_in.fact(&fact.name)),
        ) {
            _ if !is_wanted.map_err(unevaluated)? => Json::Null,
            (FactSource::Value(value), _) => {
                return Ok((&fact.name, value.compute(&variables).map_err(unevaluated)?));
            }
            (_, Some(scripted)) => scripted,
            (FactSource::Read(read), None) => self.read(fact, read, variables).await?,
            (FactSource::ReadEach(read, list), None) => {
                let items = list.value(&variables).map_err(unevaluated)?;
                self.read_each(fact, read, &items, &variables).await?
            }
        };
        Ok((&fact.name, (Computed::of(&value), value)))
    }

    async fn read_each(
        &self,
        fact: &Fact,
        read: &FollowUp,
        items: &Json,
        variables: &Variables,
    ) -> Result<Json, Problem> {
        let Some(items) = items.as_array() else {
            return Err(self.unevaluated(fact, "`for_each` gives no list"));
        };
        if items.len() > Fact::MOST_ITEMS {
            let why = format!(
                "It has {} items, and at most {} are looked up",
                items.len(),
                Fact::MOST_ITEMS
            );
            return Err(Problem::fact_unavailable(
                &fact.name,
                "too_many_items",
                Next::Stop,
                &why,
            ));
        }
        let reads: Vec<_> = items
            .iter()
            .map(|item| self.read(fact, read, variables.clone().with("item", item)))
            .collect();
        let results = stream::iter(reads).buffered(ITEMS_AT_ONCE).try_collect();
        Ok(Json::Array(results.await?))
    }

    async fn read(
        &self,
        fact: &Fact,
        read: &FollowUp,
        variables: Variables,
    ) -> Result<Json, Problem> {
        let arguments =
            arguments_of(read, &variables).map_err(|why| self.unevaluated(fact, &why))?;
        let generation = &self.job.generation;
        let own = OwnRead {
            generation,
            caller: &self.job.caller,
            owner: &self.job.tool.contract,
            read,
            is_audited: false,
            is_counted: !self.is_observed,
        };
        let answer = self.engine.read_for(own, arguments.to_raw()).await;
        self.engine.tell(Happening::FactRead {
            tool: &read.tool,
            error: answer.error.as_ref().map(|error| error.code.as_str()),
        });
        let unavailable =
            |cause, next, why: &str| Problem::fact_unavailable(&fact.name, cause, next, why);
        if let Some(error) = &answer.error {
            let (next, why) = advice_on(generation, &answer, error);
            return Err(unavailable(&error.code, next, &why));
        }
        let Some(output) = &answer.output else {
            return Ok(Json::Null);
        };
        if self.bytes.fetch_add(output.bytes(), Ordering::Relaxed) + output.bytes() > MOST_BYTES {
            let why = format!("The call's facts are over {MOST_BYTES} bytes");
            return Err(unavailable("too_large", Next::Stop, &why));
        }
        let value = blocking::run(output.bytes() > LARGE_BYTES, || value_of(output));
        value.ok_or_else(|| {
            unavailable(
                "output_invalid",
                Next::Stop,
                "Its result is not strict JSON",
            )
        })
    }

    /// The reason may quote a value, so only the log has it.
    fn unevaluated(&self, fact: &Fact, why: &str) -> Problem {
        let contract = &self.job.tool.contract;
        let why = if contract.sensitive.is_empty() {
            why
        } else {
            ""
        };
        tracing::warn!(
            "the fact {} of {} could not be evaluated: {}",
            fact.name,
            contract.name,
            printable(why)
        );
        let advice =
            "One of its expressions has no value for this call; the gateway's log says which";
        Problem::fact_unavailable(&fact.name, "no_value", Next::Stop, advice)
    }
}

/// Many MCP tools give their JSON only as text.
fn value_of(output: &Output) -> Option<Json> {
    let value = output.parsed()?;
    if let (Output::Mcp(_), Json::String(text)) = (output, &value)
        && let Ok(inner @ (Json::Object(_) | Json::Array(_))) = parse(text, MAX_DEPTH)
    {
        return Some(inner);
    }
    Some(value)
}
