//! Takes the paths of `output.omit` out of a result, in each form in which a model could get it.

use interlock_contract::Omit;
use interlock_json::{Json, MAX_DEPTH, Object, WriteJson, parse};
use interlock_ledger::Output;

pub(crate) const WITHHELD: &str = "What is not JSON in this result is withheld, since the fields that must be left out cannot be found in it.";

pub(crate) struct Trimmed {
    /// `None` if nothing of it can be shown.
    pub output: Option<Output>,
    /// Some or all of it is not JSON.
    pub has_withheld: bool,
}

pub(crate) fn trim(output: &Output, omit: &Omit) -> Trimmed {
    match output {
        Output::Value(text) => {
            let value = text.parse().ok().and_then(|value| trimmed(value, omit));
            Trimmed {
                has_withheld: value.is_none(),
                output: value.map(|value| Output::Value(value.to_raw())),
            }
        }
        Output::Mcp(text) => match text.parse() {
            Ok(Json::Object(result)) => trim_mcp(result, omit),
            _ => Trimmed {
                output: None,
                has_withheld: true,
            },
        },
    }
}

/// `None` for text, which is how a reply that is not JSON is kept.
fn trimmed(mut value: Json, omit: &Omit) -> Option<Json> {
    if value.as_str().is_some_and(|text| !text.is_empty()) {
        return None;
    }
    omit.apply(&mut value);
    Some(value)
}

/// Only the members whose meaning is known are kept.
fn trim_mcp(mut result: Object, omit: &Omit) -> Trimmed {
    let mut has_withheld = false;
    let mut kept = Object::default();
    let mut blocks = Vec::new();
    let content = result.remove("content").unwrap_or_default();
    for block in content.as_array().unwrap_or_default() {
        let text = block
            .text("text")
            .filter(|_| block.text("type") == Some("text"));
        let value = text.and_then(|text| trimmed(parse(text, MAX_DEPTH).ok()?, omit));
        has_withheld |= value.is_none();
        blocks.extend(value.map(|value| {
            let text = value.to_raw().into_string();
            Json::from(Object::default().with("type", "text").with("text", text))
        }));
    }
    kept.insert("content", blocks);
    if let Some(structured) = result.remove("structuredContent") {
        match trimmed(structured, omit) {
            Some(value) => kept.insert("structuredContent", value),
            None => has_withheld = true,
        }
    }
    if let Some(flag) = result.remove("isError") {
        kept.insert("isError", flag);
    }
    Trimmed {
        output: Some(Output::Mcp(kept.to_raw())),
        has_withheld,
    }
}
