//! The five model APIs.

use percent_encoding::percent_decode_str;

/// A model API, whose tool lists, replies and results have their own shapes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    /// OpenAI Chat Completions, and the servers that are compatible with it.
    OpenAiChat,
    /// OpenAI Responses.
    OpenAiResponses,
    /// Anthropic Messages.
    Anthropic,
    /// Gemini's `generateContent`.
    Gemini,
    /// Bedrock Converse. Only whole replies are read.
    Bedrock,
}

impl Format {
    /// Every format.
    pub const ALL: [Format; 5] = [
        Format::OpenAiChat,
        Format::OpenAiResponses,
        Format::Anthropic,
        Format::Gemini,
        Format::Bedrock,
    ];

    /// As flags and routes spell it, such as `openai-chat`.
    pub fn name(self) -> &'static str {
        match self {
            Format::OpenAiChat => "openai-chat",
            Format::OpenAiResponses => "openai-responses",
            Format::Anthropic => "anthropic",
            Format::Gemini => "gemini",
            Format::Bedrock => "bedrock",
        }
    }

    /// The inverse of [`Format::name`].
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|format| format.name() == name)
    }

    /// By the end of a request's path, in any spelling that a server might take for it.
    pub fn of_path(path: &str) -> Option<Self> {
        const ENDS: [(&str, Format); 5] = [
            ("/chat/completions", Format::OpenAiChat),
            ("/responses", Format::OpenAiResponses),
            ("/messages", Format::Anthropic),
            (":generatecontent", Format::Gemini),
            (":streamgeneratecontent", Format::Gemini),
        ];
        let decoded = percent_decode_str(path)
            .decode_utf8_lossy()
            .to_ascii_lowercase();
        let steps = decoded.split('/').filter(|step| !matches!(*step, "" | "."));
        let path: String = steps.flat_map(|step| ["/", step]).collect();
        ENDS.into_iter()
            .find(|(end, _)| path.ends_with(end))
            .map(|(_, format)| format)
    }

    /// The only stop values after which a call may run.
    pub(crate) fn clean_stops(self) -> &'static [&'static str] {
        match self {
            Format::OpenAiChat => &["tool_calls", "function_call", "stop"],
            Format::OpenAiResponses => &["completed"],
            Format::Anthropic | Format::Bedrock => &["tool_use"],
            Format::Gemini => &["STOP"],
        }
    }

    /// Whether text that cannot be parsed could be a call, to a reader more lenient than we are.
    pub(crate) fn may_hold_call(self, text: &str) -> bool {
        let marks: &[&str] = match self {
            Format::OpenAiChat => &["\"tool_calls\"", "\"function_call\""],
            Format::OpenAiResponses => &["_call\"", "_call_", "\"call_id\""],
            Format::Anthropic => &["\"tool_use\"", "\"partial_json\""],
            Format::Gemini => &["\"functionCall\"", "\"function_call\""],
            Format::Bedrock => &["\"toolUse\""],
        };
        let is_none = |after: &str| {
            let value: String = after
                .chars()
                .filter(|c| !c.is_ascii_whitespace())
                .take(3)
                .collect();
            [":nu", ":[]"].iter().any(|none| none.starts_with(&value))
        };
        marks.iter().any(|mark| {
            text.split(mark)
                .skip(1)
                .any(|after| self != Format::OpenAiChat || !is_none(after))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_spelling_of_a_path_goes_unguarded() {
        for path in [
            "/v1/chat/completions",
            "/chat//completions/",
            "/Chat/./Completions",
            "/chat%2Fcompletions",
        ] {
            assert_eq!(Format::of_path(path), Some(Format::OpenAiChat), "{path}");
        }
        assert_eq!(
            Format::of_path("/v1beta/models/m%3AstreamGenerateContent"),
            Some(Format::Gemini)
        );
        assert_eq!(Format::of_path("/v1/messages/count_tokens"), None);
    }
}
