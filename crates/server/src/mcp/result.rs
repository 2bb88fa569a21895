//! An answer as an MCP tool result.

use interlock_contract::{OnUnknown, Tool};
use interlock_engine::{Answer, Output, Status};
use interlock_json::{ObjectWriter, Raw, RawJson};
use interlock_mcp::server::ToolResult;
use interlock_mcp::{Version, meta, text_block};

pub(super) const ANSWER_KEY: &str = "dev.interlock/call";

pub(super) fn render(answer: &Answer, tool: Option<&Tool>, version: Version) -> ToolResult {
    let notes = answer.notes().into_iter().map(|note| text_block(&note));
    let reports_own_errors = tool.is_some_and(|tool| matches!(tool.on_unknown, OnUnknown::Report));
    let mut result = match (&answer.output, &answer.error) {
        (Some(Output::Mcp(upstream)), error) if error.is_none() || reports_own_errors => {
            relay(upstream, notes, version)
        }
        (_, Some(error)) => with_content(
            [text_block(&format!("{}: {}", error.code, error.message))]
                .into_iter()
                .chain(notes),
            |fields| fields.field("isError", true),
        ),
        (output, None) => {
            let text = output
                .as_ref()
                .map(Output::text)
                .filter(|text| !text.is_empty());
            let structured = output
                .as_ref()
                .map(Output::result)
                .filter(|result| result.as_raw().is_object());
            let blocks = [text_block(text.as_deref().unwrap_or("Done."))]
                .into_iter()
                .chain(notes);
            with_content(blocks, |fields| {
                fields
                    .optional("structuredContent", structured)
                    .field("isError", false)
            })
        }
    };
    result.meta = result.meta.field(ANSWER_KEY, answer.summary());
    let keyless_write = tool.is_some_and(Tool::is_keyless_write);
    result.receipt = (keyless_write && answer.status != Status::Refused).then(|| answer.id.clone());
    result
}

fn with_content(
    blocks: impl Iterator<Item = RawJson>,
    more: impl FnOnce(ObjectWriter) -> ObjectWriter,
) -> ToolResult {
    ToolResult {
        fields: more(ObjectWriter::new().field("content", blocks.collect::<Vec<_>>())),
        ..ToolResult::default()
    }
}

/// The upstream's result, less what belongs to its own hop.
fn relay(upstream: &RawJson, notes: impl Iterator<Item = RawJson>, version: Version) -> ToolResult {
    let members = upstream.as_raw().members().unwrap_or_default();
    let blocks = members
        .get("content")
        .and_then(Raw::items)
        .unwrap_or_default();
    let mut content: Vec<_> = blocks
        .iter()
        .map(|block| version.fit_block(*block))
        .collect();
    let is_text = |block: &Raw| {
        block
            .get("type")
            .is_some_and(|kind| kind.text() == "\"text\"")
    };
    if let Some(structured) = members.given("structuredContent")
        && !version.takes_structured(structured)
        && !blocks.iter().any(is_text)
    {
        content.push(text_block(structured.text()));
    }
    let passes = |(name, value): &(&str, Raw)| match *name {
        "content" | "resultType" | "_meta" => false,
        // An older client rejects any other.
        "structuredContent" => version.is_modern() || value.is_object(),
        _ => true,
    };
    let their_meta = members
        .get("_meta")
        .and_then(Raw::members)
        .unwrap_or_default();
    ToolResult {
        meta: ObjectWriter::new().fields(
            their_meta
                .iter()
                .filter(|(key, _)| !meta::is_per_hop(key) && *key != ANSWER_KEY),
        ),
        ..with_content(content.into_iter().chain(notes), |fields| {
            fields.fields(members.iter().filter(passes))
        })
    }
}
