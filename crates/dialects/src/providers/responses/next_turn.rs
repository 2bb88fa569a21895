//! A request that sends one of our notices back.
//!
//! The provider knows no item with the notice's id, and refuses a reasoning item whose call is gone.

use interlock_json::{Members, ObjectWriter, Raw, RawJson, WriteJson};

use super::items::NOTICE_ID;
use crate::call::text;
use crate::problem::NOTICE_MARK;
use crate::providers::members::is_kind;

/// A request to OpenAI Responses in which each notice is a plain message, without the reasoning
/// that led to its calls. `None` if it has no notice.
pub fn request_with_plain_notices(body: &[u8]) -> Option<RawJson> {
    let body = std::str::from_utf8(body).ok()?;
    if !body.contains(NOTICE_ID) && !body.contains(NOTICE_MARK) {
        return None;
    }
    let request = Members::parse(body).ok()?;
    let mut input: Vec<RawJson> = Vec::new();
    let mut has_notice = false;
    for item in request.list("input") {
        let Some(notice) = notice_in(item) else {
            input.push(item.to_raw());
            continue;
        };
        has_notice = true;
        while input.last().is_some_and(is_reasoning) {
            input.pop();
        }
        let message = ObjectWriter::new()
            .field("type", "message")
            .field("role", "assistant")
            .field("content", notice);
        input.push(message.finish());
    }
    has_notice.then(|| request.without(&["input"]).field("input", input).finish())
}

/// Some clients drop an item's id, and some send nothing else.
fn notice_in(item: Raw<'_>) -> Option<String> {
    let item = item.members()?;
    let parts = item.list("content");
    let texts = parts.iter().filter_map(|part| part.get("text")?.string());
    let said: String = item.string("content").into_iter().chain(texts).collect();

    let has_our_id = text(&item, "id").is_some_and(|id| id.starts_with(NOTICE_ID));
    let is_assistants = item.string("role").is_some_and(|role| role == "assistant");
    if has_our_id && said.is_empty() {
        return Some(format!(
            "{NOTICE_MARK}A tool call was withheld and did not run."
        ));
    }
    let lost_its_id = is_assistants && text(&item, "id").is_none() && said.starts_with(NOTICE_MARK);
    (has_our_id || lost_its_id).then_some(said)
}

fn is_reasoning(item: &RawJson) -> bool {
    let item = item.as_raw().members().unwrap_or_default();
    is_kind(&item, "reasoning") || text(&item, "id").is_some_and(|id| id.starts_with("rs_"))
}
