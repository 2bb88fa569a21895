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
        terms.extend((!intent.observed.is_empty()).then(Term::observed));
        terms.sort_unstable();
        terms.dedup();
        terms
    }

    pub(crate) fn observed() -> Self {
        Term::of("observed", "")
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
    let text = text.trim();
    let is_decimal = |whole: &str, fraction: &str| {
        let digits = whole
            .strip_prefix('-')
            .unwrap_or(whole)
            .chars()
            .chain(fraction.chars());
        !whole.is_empty() && digits.into_iter().all(|digit| digit.is_ascii_digit())
    };
    match text.split_once('.') {
        // An amount is found however many zeros it ends with.
        Some((whole, fraction)) if is_decimal(whole, fraction) => {
            text.trim_end_matches('0').trim_end_matches('.').into()
        }
        _ => text.to_lowercase(),
    }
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
