//! A tool's `facts`.

use super::expression::{self, ExpressionContext};
use super::follow_up::follow_up;
use crate::fact::{Fact, FactSource};
use crate::source::Setting;

const WITH_ITEM: [&str; 6] = ["args", "caller", "call", "now", "facts", "item"];

/// Gives each fact after those that it needs. `late` are the arguments that are bound from facts.
pub(super) fn read(entries: &[Setting], context: &ExpressionContext, late: &[String]) -> Vec<Fact> {
    let mut unplaced = Vec::new();
    for entry in entries {
        let Some(mut fact) = read_one(entry, context) else {
            continue;
        };
        fact.needs = needs(entry, &fact);
        for expression in fact.expressions() {
            expression::forbid_late_arguments(entry, expression, late);
        }
        unplaced.push((entry, fact));
    }
    let mut ordered = Vec::new();
    loop {
        let is_unplaced = |name: &String| unplaced.iter().any(|(_, fact)| fact.name == *name);
        let is_ready = |(_, fact): &(_, Fact)| !fact.needs.iter().any(is_unplaced);
        match unplaced.iter().position(is_ready) {
            Some(place) => ordered.push(unplaced.remove(place).1),
            None => break,
        }
    }
    report_cycle(&unplaced);
    ordered
}

fn read_one(entry: &Setting, context: &ExpressionContext) -> Option<Fact> {
    let name = entry.name;
    let is_identifier = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !is_identifier {
        entry.name_fault(
            format!("`{name}` cannot be the name of a fact."),
            "Use letters, digits and _, so that an expression can name it.",
        );
    }
    let fields = entry.fields(&["tool", "arguments", "for_each", "value", "when"])?;
    let when = fields
        .get("when")
        .and_then(|when| expression::read(&when, context));
    let kind = fields.one_of(&["tool", "value"])?;
    let source = if kind.name == "value" {
        for other in ["arguments", "for_each"]
            .iter()
            .filter_map(|key| fields.get(key))
        {
            other.name_fault(
                format!("`{}` has no effect beside `value`.", other.name),
                "Remove it, or name a `tool`.",
            );
        }
        FactSource::Value(expression::read(&kind, context)?)
    } else if let Some(list) = fields.get("for_each") {
        let with_item = ExpressionContext {
            variables: &WITH_ITEM,
            ..*context
        };
        let list = expression::read(&list, context);
        FactSource::ReadEach(follow_up(&fields, &with_item)?, list?)
    } else {
        FactSource::Read(follow_up(&fields, context)?)
    };
    Some(Fact {
        name: name.into(),
        when,
        source,
        needs: Vec::new(),
    })
}

fn needs(entry: &Setting, fact: &Fact) -> Vec<String> {
    let mut needs = Vec::new();
    for expression in fact.expressions() {
        if expression.references.used_whole.contains("facts") {
            entry.name_fault(
                format!(
                    "The fact `{}` does not say which facts it needs.",
                    fact.name
                ),
                "Name each, as in facts.order.",
            );
        }
        needs.extend(expression.fields_of("facts").map(String::from));
    }
    needs.sort();
    needs.dedup();
    needs
}

/// Each of `unplaced` needs another of them, so a walk from any comes round.
fn report_cycle(unplaced: &[(&Setting, Fact)]) {
    let place_of = |name: &String| unplaced.iter().position(|(_, fact)| fact.name == *name);
    let mut walk = Vec::new();
    let mut next = (!unplaced.is_empty()).then_some(0);
    while let Some(place) = next {
        if let Some(start) = walk.iter().position(|seen| *seen == place) {
            let circle = walk[start..].iter().chain([&place]);
            let names: Vec<_> = circle.map(|place| &*unplaced[*place].1.name).collect();
            return unplaced[place].0.name_fault(
                format!("These facts form a cycle: {}.", names.join(" needs ")),
                "Make one of them from the arguments alone.",
            );
        }
        walk.push(place);
        next = unplaced[place].1.needs.iter().find_map(place_of);
    }
}
