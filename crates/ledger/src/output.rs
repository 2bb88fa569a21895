//! What a tool gave back, kept as the text in which it came.

use std::borrow::Cow;

use interlock_json::{Json, Raw, RawJson, WriteJson};
use serde::{Deserialize, Serialize};

/// A result. Stores keep it as JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Output {
    /// Any JSON value. Text that was not JSON is a string.
    Value(RawJson),
    /// An MCP tool's whole result, or bytes in that shape.
    Mcp(RawJson),
}

impl Output {
    /// A body is parsed if it is JSON, and is text otherwise.
    pub fn from_body(body: &[u8]) -> Self {
        Output::from_text(&String::from_utf8_lossy(body))
    }

    /// As [`Output::from_body`], for a body that has been decoded.
    pub fn from_text(text: &str) -> Self {
        let value = Raw::new(text.trim_start_matches('\u{feff}'))
            .map_or_else(|_| text.to_raw(), |json| json.to_raw());
        Output::Value(value)
    }

    /// The answer's `result`. For an MCP tool: `structuredContent`, or else the text.
    pub fn result(&self) -> RawJson {
        match self {
            Output::Value(value) => value.clone(),
            Output::Mcp(whole) => match whole.as_raw().get("structuredContent") {
                Some(structured) if !structured.is_null() => structured.to_raw(),
                _ => self.text().to_raw(),
            },
        }
    }

    /// What a model would read.
    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Output::Value(value) => value
                .as_raw()
                .string()
                .unwrap_or(Cow::Borrowed(value.as_str())),
            Output::Mcp(_) => self
                .blocks()
                .into_iter()
                .filter_map(block_text)
                .collect::<Vec<_>>()
                .join("\n")
                .into(),
        }
    }

    /// An MCP result's content blocks, if `result` cannot carry them all.
    pub fn rich_content(&self) -> Option<Vec<Raw<'_>>> {
        let blocks = self.blocks();
        let is_all_text = blocks.iter().all(|block| block_text(*block).is_some());
        (!is_all_text).then_some(blocks)
    }

    /// The result as expressions and schemas see it. `None` if strict parsing refuses it.
    pub fn parsed(&self) -> Option<Json> {
        self.result().parse().ok()
    }

    /// The text that a cap applies to, if it is over `max_bytes`, and the blocks that pass whole beside it.
    pub fn text_over(&self, max_bytes: usize) -> Option<(Cow<'_, str>, Vec<Raw<'_>>)> {
        if self.bytes() <= max_bytes {
            return None;
        }
        let Output::Mcp(whole) = self else {
            let text = self.text();
            return (text.len() > max_bytes).then_some((text, Vec::new()));
        };
        let mut texts = Vec::new();
        let mut others = Vec::new();
        for block in self.blocks() {
            match block_text(block).or_else(|| block.get("resource")?.get("text")?.string()) {
                Some(text) => texts.push(text),
                None => others.push(block),
            }
        }
        let structured = || {
            whole
                .as_raw()
                .get("structuredContent")
                .map(|content| content.text().into())
        };
        let is_over = |text: &Cow<str>| text.len() > max_bytes;
        let joined = texts.into_iter().reduce(|all, next| all + "\n" + next);
        Some((
            joined
                .filter(is_over)
                .or_else(|| structured().filter(is_over))?,
            others,
        ))
    }

    /// Of an MCP result with both text and structured content, the one that is not `paged`, in words.
    pub fn beside(&self, paged: &str, max_bytes: usize) -> Option<String> {
        let Output::Mcp(whole) = self else {
            return None;
        };
        let structured = whole.as_raw().get("structuredContent")?.text();
        let (what, other) = if structured == paged {
            ("text", self.text())
        } else {
            ("structured content", structured.into())
        };
        (1..=max_bytes)
            .contains(&other.len())
            .then(|| format!("Beside what was cut, the result has this {what}: {other}"))
    }

    /// The length of its text.
    pub fn bytes(&self) -> usize {
        let (Output::Value(text) | Output::Mcp(text)) = self;
        text.as_str().len()
    }

    /// An MCP result's content blocks.
    pub fn blocks(&self) -> Vec<Raw<'_>> {
        let Output::Mcp(whole) = self else {
            return Vec::new();
        };
        whole
            .as_raw()
            .get("content")
            .and_then(Raw::items)
            .unwrap_or_default()
    }
}

fn block_text(block: Raw<'_>) -> Option<Cow<'_, str>> {
    let block = block
        .members()
        .filter(|block| block.string("type").is_some_and(|kind| kind == "text"))?;
    // Half a surrogate pair cannot be decoded, and the rest of the text must not be lost to it.
    block
        .get("text")
        .map(|text| text.string().unwrap_or(Cow::Borrowed(text.text())))
}
