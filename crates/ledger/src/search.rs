//! What a call is found by. Stores index the terms, so how one is made must never change.

use interlock_contract::Digest;
use interlock_json::{Json, MAX_DEPTH, RawJson, parse};

use crate::intent::Intent;

/// Longer arguments are not looked into.
const LONGEST_ARGUMENTS: usize = 256 << 10;
const MOST_VALUES: usize = 1000;
/// A longer value is prose, which nobody searches for whole.
pub const LONGEST_VALUE: usize = 256;

/// A short hash. Different texts can share one, so what it finds must be checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Term(pub [u8; 4]);

impl Term {
    /// Those of a call's agent, its subject, and each value in its arguments that is not sensitive.
    pub fn all_of(intent: &Intent) -> Vec<Term> {
        let mut terms = vec![Term::agent(&intent.agent), Term::subject(&intent.subject)];
        for arguments in [&intent.arguments].into_iter().chain(&intent.bound) {
            let values = searchable_values(arguments, &intent.terms.sensitive);
            terms.extend(values.iter().map(|value| Term::value(value)));
        }
        terms.sort_unstable();
        terms.dedup();
        terms
    }

    pub(crate) fn agent(name: &str) -> Self {
        Term::of("agent", name)
    }

    pub(crate) fn subject(name: &str) -> Self {
        Term::of("subject", name)
    }

    pub(crate) fn value(text: &str) -> Self {
        Term::of("value", &search_form(text))
    }

    fn of(kind: &str, text: &str) -> Self {
        let digest = Digest::of(&[kind, text]);
        Term(digest.0.first_chunk().copied().unwrap_or_default())
    }
}

/// A value as searches compare it.
pub fn search_form(text: &str) -> String {
    text.trim().to_lowercase()
}

/// The strings and numbers at any depth, but for those under a `sensitive` name.
pub fn searchable_values(arguments: &RawJson, sensitive: &[String]) -> Vec<String> {
    let mut values = Vec::new();
    if arguments.as_str().len() > LONGEST_ARGUMENTS {
        return values;
    }
    let parsed = match arguments.parse() {
        // The text of a call that was refused.
        Ok(Json::String(text)) => parse(&text, MAX_DEPTH),
        other => other,
    };
    if let Ok(object @ Json::Object(_)) = parsed {
        collect(&object, sensitive, &mut values);
    }
    values
}

fn collect(value: &Json, sensitive: &[String], values: &mut Vec<String>) {
    match value {
        _ if values.len() >= MOST_VALUES => {}
        Json::Array(items) => {
            for item in items {
                collect(item, sensitive, values);
            }
        }
        Json::Object(object) => {
            for (name, member) in object.members() {
                if !sensitive
                    .iter()
                    .any(|known| known.eq_ignore_ascii_case(name))
                {
                    collect(member, sensitive, values);
                }
            }
        }
        Json::String(_) | Json::Number(_) => {
            let text = value.to_plain_text();
            if text.len() <= LONGEST_VALUE {
                values.push(text.into());
            }
        }
        _ => {}
    }
}
