//! Fills a check's `else` with values, from which all that the model must not see has been taken.
//!
//! A value that is made from others, as a bound argument or a `value` fact is, is worked out again
//! from what is left of them. It is shown only if that gives the true one.

use interlock_contract::{Advice, Fact, Facts, Run, Tool, Variables};
use interlock_json::{Json, Object};
use interlock_ledger::Millis;

use crate::job::Job;
use crate::trim::{trim_structured, trim_value};

impl Job {
    pub(crate) fn fill_advice(&self, advice: &Advice, call_id: &str, now: Millis) -> String {
        if advice.paths().next().is_none() {
            return advice.source().into();
        }
        let contract = &self.tool.contract;
        let mut secrets = self.generation.secrets.clone();
        for (name, value) in self.arguments.all() {
            if contract.sensitive.contains(name) {
                secrets.add(&value.to_plain_text());
            }
        }
        let mut given = self.arguments.given().clone();
        given.retain(|name, _| !is_among(name, &contract.sensitive));

        let variables = self.caller.variables(call_id, &contract.name);
        let variables = variables.with_object("args", &given).with_now(now);
        let early = self.with_visible_binds(&given, &variables);
        let of_facts = variables.clone().with_object("args", &early);
        let facts = Facts::restore(&contract.facts, &self.visible_reads(), &of_facts);
        let arguments = self.with_visible_binds(&given, &facts.added_to(variables));

        let mut shown_facts = facts.record().clone();
        for fact in contract.facts.iter().filter(|fact| fact.read().is_none()) {
            if shown_facts.get(&fact.name) != self.fact(fact) {
                shown_facts.remove(&fact.name);
            }
        }
        let shown = Object::default()
            .with("args", arguments)
            .with("facts", shown_facts);
        let mut shown = Json::from(shown);
        secrets.mask_json(&mut shown);
        advice.fill(&shown)
    }

    /// `given`, and those bound arguments that `variables` are enough to give.
    fn with_visible_binds(&self, given: &Object, variables: &Variables) -> Object {
        let contract = &self.tool.contract;
        let mut arguments = given.clone();
        for (name, expression) in &contract.bind {
            if let Ok(value) = expression.value(variables)
                && self.arguments.bound().get(name) == Some(&value)
                && !contract.sensitive.contains(name)
            {
                arguments.insert(name, value);
            }
        }
        arguments
    }

    /// The facts that were read, as their tools would show them to the model, and those that are null.
    fn visible_reads(&self) -> Object {
        let contract = &self.tool.contract;
        let mut visible = Object::default();
        for fact in &contract.facts {
            let value = self.fact(fact).cloned().unwrap_or_default();
            let reader = fact
                .read()
                .and_then(|read| self.generation.any_contract(&read.tool));
            let value = match (reader, value) {
                (_, Json::Null) => Some(Json::Null),
                (None, _) => None,
                (Some(reader), Json::Array(results)) if fact.is_list() => results
                    .into_iter()
                    .map(|result| visible_result(result, reader, contract))
                    .collect::<Option<_>>()
                    .map(Json::Array),
                (Some(reader), result) => visible_result(result, reader, contract),
            };
            if let Some(value) = value {
                visible.insert(&fact.name, value);
            }
        }
        visible
    }

    fn fact(&self, fact: &Fact) -> Option<&Json> {
        self.facts.as_ref()?.record().get(&fact.name)
    }
}

/// `None` if `reader` would withhold it.
fn visible_result(result: Json, reader: &Tool, owner: &Tool) -> Option<Json> {
    let mut result = match reader.run {
        _ if reader.omit.is_empty() => result,
        Some(Run::Mcp { .. }) => trim_structured(result, &reader.omit)?,
        _ => trim_value(result, &reader.omit)?,
    };
    remove_named(&mut result, &owner.sensitive);
    remove_named(&mut result, &reader.sensitive);
    Some(result)
}

fn remove_named(value: &mut Json, names: &[String]) {
    match value {
        Json::Array(items) => items.iter_mut().for_each(|item| remove_named(item, names)),
        Json::Object(object) => {
            object.retain(|name, _| !is_among(name, names));
            object
                .values_mut()
                .for_each(|member| remove_named(member, names));
        }
        _ => {}
    }
}

fn is_among(name: &str, names: &[String]) -> bool {
    names.iter().any(|other| other == name)
}
