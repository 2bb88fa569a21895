//! Takes the paths of `output.omit` out of a result, in each form in which a model could get it.

use interlock_contract::Omit;
use interlock_json::{Json, MAX_DEPTH, Object, WriteJson, parse};
use interlock_ledger::Output;

pub(crate) const WITHHELD: &str = "What is not JSON in this result is withheld, since the fields that must be left out cannot be found in it.";

const WRAPPER: &str = "result";

pub(crate) struct Trimmed {
    /// `None` if nothing of it can be shown.
    pub output: Option<Output>,
    /// Some or all of it is not JSON.
    pub has_withheld: bool,
}

pub(crate) fn trim(output: &Output, omit: &Omit) -> Trimmed {
    match output {
        Output::Value(text) => {
            let value = text.parse().ok().and_then(|value| trim_value(value, omit));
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
pub(crate) fn trim_value(mut value: Json, omit: &Omit) -> Option<Json> {
    if value.as_str().is_some_and(|text| !text.is_empty()) {
        return None;
    }
    omit.apply(&mut value);
    Some(value)
}

/// For an MCP tool's `structuredContent`. A path may start at its wrapper, or inside that.
pub(crate) fn trim_structured(structured: Json, omit: &Omit) -> Option<Json> {
    let inner = match unwrapped(&structured) {
        Some(Json::String(text)) => trim_value(parse(text, MAX_DEPTH).ok()?, omit)?,
        Some(inner) => trim_value(inner.clone(), omit)?,
        None => return trim_value(structured, omit),
    };
    let was_text = unwrapped(&structured).is_some_and(|inner| inner.as_str().is_some());
    let mut wrapper = Json::from(Object::default().with(WRAPPER, inner));
    omit.apply(&mut wrapper);
    if let (true, Some(inner)) = (was_text, wrapper.as_object_mut()?.get_mut(WRAPPER)) {
        *inner = inner.to_raw().into_string().into();
    }
    Some(wrapper)
}

/// The Python SDK gives a result that is no object as `{ "result": … }`, and its text without that.
fn unwrapped(structured: &Json) -> Option<&Json> {
    match structured.as_object()?.members() {
        [(name, inner)] if name == WRAPPER => Some(inner),
        _ => None,
    }
}

/// Only the members whose meaning is known are kept.
fn trim_mcp(mut result: Object, omit: &Omit) -> Trimmed {
    let content = result.remove("content").unwrap_or_default();
    let blocks = content.as_array().unwrap_or_default();
    let mut texts: Vec<_> = blocks.iter().map(|block| trim_block(block, omit)).collect();
    let mut has_withheld = texts.contains(&None);
    let mut structured = None;
    if let Some(whole) = result.remove("structuredContent") {
        let is_wrapped = unwrapped(&whole).is_some();
        structured = trim_structured(whole, omit);
        has_withheld |= structured.is_none();
        // The same path leads elsewhere in the text, so that is made anew.
        if is_wrapped {
            let inner = structured.as_ref().and_then(unwrapped);
            texts = vec![inner.map(|inner| inner.to_plain_text().into())];
        }
    }
    let block =
        |text: String| Json::from(Object::default().with("type", "text").with("text", text));
    let blocks: Vec<_> = texts.into_iter().flatten().map(block).collect();
    let mut kept = Object::default().with("content", blocks);
    if let Some(structured) = structured {
        kept.insert("structuredContent", structured);
    }
    if let Some(flag) = result.remove("isError") {
        kept.insert("isError", flag);
    }
    Trimmed {
        output: Some(Output::Mcp(kept.to_raw())),
        has_withheld,
    }
}

/// Its text. `None` unless that is JSON.
fn trim_block(block: &Json, omit: &Omit) -> Option<String> {
    if block.text("type") != Some("text") {
        return None;
    }
    let value = parse(block.text("text")?, MAX_DEPTH).ok()?;
    Some(trim_value(value, omit)?.to_raw().into_string())
}
