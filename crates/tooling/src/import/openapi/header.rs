//! Header parameters that are no arguments.

use interlock_contract::words_of;
use interlock_json::Json;

use super::operation::Operation;
use super::security::Credentials;
use crate::import::names::is_key_name;

/// Only a header that names the request itself can be its key. One that names an account cannot.
const OF_THE_REQUEST: [&str; 5] = [
    "request",
    "operation",
    "transaction",
    "correlation",
    "nonce",
];
const DENIALS: [&str; 4] = ["not", "no", "never", "unlike"];

/// The one that the backend deduplicates by, as its name says, or else its description.
pub(super) fn key_header<'a>(
    operation: &'a Operation,
    credentials: &Credentials,
) -> Option<&'a str> {
    let headers = operation
        .parameters
        .iter()
        .filter(|parameter| parameter.text("in") == Some("header"));
    let mut named: Vec<_> = headers
        .filter_map(|header| Some((header.text("name")?, header)))
        .collect();
    named.retain(|(name, _)| !credentials.fill("header", name));
    let by_name = named.iter().find(|(name, _)| is_key_name(name));
    let by_description = || {
        named
            .iter()
            .find(|(name, header)| is_described_as_key(name, header))
    };
    by_name.or_else(by_description).map(|(name, _)| *name)
}

fn is_described_as_key(name: &str, header: &Json) -> bool {
    let says_so = |sentence: &str| {
        let words = words_of(&sentence.replace("n't", " not"));
        let is_topic = |word: &String| word.starts_with("idempoten") || word.starts_with("dedup");
        let is_denial = |word: &String| DENIALS.contains(&word.as_str());
        let topic = words.iter().position(is_topic);
        topic.is_some_and(|topic| !words[..topic].iter().any(is_denial))
    };
    let mut sentences = header
        .text("description")
        .unwrap_or_default()
        .split(['.', ';']);
    let names_request = words_of(name)
        .iter()
        .any(|word| OF_THE_REQUEST.contains(&word.as_str()));
    names_request && sentences.any(says_so)
}

/// Its default, or its first choice.
pub(super) fn fixed_value(header: &Json) -> Option<&str> {
    let schema = header.get("schema")?;
    let value = schema.get("default").or(schema.list("enum").first())?;
    value.as_str().filter(|text| !text.contains(['{', '}']))
}
