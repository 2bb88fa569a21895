//! The shapes of reply that can be judged.

use interlock_json::Members;

use crate::format::Format;

/// A shape of reply: that of each [`Format`], and two that only the guard reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    /// OpenAI Chat Completions.
    OpenAiChat,
    /// OpenAI Responses.
    OpenAiResponses,
    /// Anthropic Messages.
    Anthropic,
    /// Gemini's `generateContent`.
    Gemini,
    /// Gemini's interactions.
    GeminiInteractions,
    /// Bedrock Converse, without its binary stream.
    Bedrock,
    /// Ollama's own chat.
    Ollama,
}

impl From<Format> for Api {
    fn from(format: Format) -> Self {
        match format {
            Format::OpenAiChat => Api::OpenAiChat,
            Format::OpenAiResponses => Api::OpenAiResponses,
            Format::Anthropic => Api::Anthropic,
            Format::Gemini => Api::Gemini,
            Format::Bedrock => Api::Bedrock,
        }
    }
}

impl Api {
    /// By a whole reply, or by an event of a stream.
    pub(crate) fn of_reply(text: &str) -> Option<Api> {
        let Ok(reply) = Members::parse(text.trim_start_matches('\u{feff}')) else {
            let suspects = [Api::Anthropic, Api::Bedrock, Api::OpenAiChat, Api::Gemini];
            return suspects.into_iter().find(|api| api.may_hold_call(text));
        };
        let has = |name| reply.given(name).is_some();
        let kind = reply.string("type").unwrap_or_default();

        if has("choices") {
            Some(Api::OpenAiChat)
        } else if has("candidates") || has("promptFeedback") || has("prompt_feedback") {
            Some(Api::Gemini)
        } else if matches!(&*kind, "message" | "message_start" | "content_block_start")
            || (has("content") && reply.get("stop_reason").is_some())
        {
            Some(Api::Anthropic)
        } else if reply.object("output").given("message").is_some() {
            Some(Api::Bedrock)
        } else if kind.starts_with("response.") || (has("status") && has("output")) {
            Some(Api::OpenAiResponses)
        } else if (has("event_type") && has("interaction")) || (has("status") && has("steps")) {
            Some(Api::GeminiInteractions)
        } else if has("message") && has("done") {
            Some(Api::Ollama)
        } else {
            None
        }
    }

    /// Whether the events of a second reply can follow the text of a first. Others number their parts.
    pub(crate) fn has_plain_streams(self) -> bool {
        matches!(self, Api::OpenAiChat | Api::Gemini | Api::Ollama)
    }

    /// Whether text that cannot be parsed could be a call, to a reader more lenient than we are.
    pub(crate) fn may_hold_call(self, text: &str) -> bool {
        let marks: &[&str] = match self {
            Api::OpenAiChat | Api::Ollama => &["\"tool_calls\"", "\"function_call\""],
            Api::OpenAiResponses => &["_call\"", "_call_", "\"call_id\""],
            Api::Anthropic => &["\"tool_use\"", "\"partial_json\""],
            Api::Gemini => &["\"functionCall\"", "\"function_call\""],
            Api::GeminiInteractions => &["\"function_call\"", "\"arguments"],
            Api::Bedrock => &["\"toolUse\""],
        };
        let may_be_empty = matches!(self, Api::OpenAiChat | Api::Ollama);
        let mut after_marks = marks.iter().flat_map(|mark| text.split(mark).skip(1));
        after_marks.any(|after| !may_be_empty || !is_empty_value(after))
    }
}

/// `after` follows a member's name.
fn is_empty_value(after: &str) -> bool {
    let start: String = after
        .chars()
        .filter(|c| !c.is_ascii_whitespace())
        .take(3)
        .collect();
    [":nu", ":[]"].iter().any(|none| none.starts_with(&start))
}
