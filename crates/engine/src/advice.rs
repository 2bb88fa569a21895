//! Fills a check's `else` with values, from which all that the model must not see has been taken.

use interlock_contract::{Advice, Facts};
use interlock_json::{Json, Object};
use interlock_ledger::Millis;

use crate::job::Job;

impl Job {
    pub(crate) fn fill_advice(&self, advice: &Advice, call_id: &str, now: Millis) -> String {
        if advice.paths().next().is_none() {
            return advice.source().into();
        }
        let contract = &self.tool.contract;
        let mut secrets = self.generation.secrets.clone();
        let mut arguments = self.all_arguments();
        for name in &contract.sensitive {
            if let Some(value) = arguments.remove(name) {
                secrets.add(&value.to_plain_text());
            }
        }
        // A `value` is worked out again from what is left, so it cannot carry the rest along.
        let variables = self.caller.variables(call_id, &contract.name);
        let variables = variables.with_object("args", &arguments).with_now(now);
        let facts = Facts::restore(&contract.facts, &self.visible_reads(), &variables);
        let mut shown = Json::from(
            Object::default()
                .with("args", arguments)
                .with("facts", facts.record().clone()),
        );
        secrets.mask_json(&mut shown);
        advice.fill(&shown)
    }

    /// The facts that were read, as their tools would show them to the model, and those that are null.
    fn visible_reads(&self) -> Object {
        let contract = &self.tool.contract;
        let mut visible = Object::default();
        for fact in &contract.facts {
            let known = self
                .facts
                .as_ref()
                .and_then(|facts| facts.record().get(&fact.name));
            let mut value = known.cloned().unwrap_or_default();
            match fact
                .read()
                .and_then(|read| self.generation.any_contract(&read.tool))
            {
                Some(reader) => {
                    match (&mut value, fact.is_list()) {
                        (Json::Array(results), true) => {
                            results.iter_mut().for_each(|one| reader.omit.apply(one))
                        }
                        (result, _) => reader.omit.apply(result),
                    }
                    remove_named(
                        &mut value,
                        &[&contract.sensitive[..], &reader.sensitive].concat(),
                    );
                }
                None if value != Json::Null => continue,
                None => {}
            }
            visible.insert(&fact.name, value);
        }
        visible
    }
}

fn remove_named(value: &mut Json, names: &[String]) {
    match value {
        Json::Array(items) => items.iter_mut().for_each(|item| remove_named(item, names)),
        Json::Object(object) => {
            object.retain(|name, _| !names.iter().any(|hidden| hidden == name));
            object
                .values_mut()
                .for_each(|member| remove_named(member, names));
        }
        _ => {}
    }
}
