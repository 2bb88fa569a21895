//! The request that asks a model again after a cut turn.

use interlock_json::{Members, ObjectWriter, Raw, RawJson, WriteJson};

use crate::api::Api;
use crate::providers::either;

/// With one of these the provider acts, or remembers, beyond the reply.
const STATEFUL: [&str; 10] = [
    "background",
    "cachedContent",
    "cached_content",
    "container",
    "conversation",
    "mcp_servers",
    "plugins",
    "previous_response_id",
    "prompt",
    "web_search_options",
];

/// What the model is taken to have said, since some APIs want the roles to alternate.
const IN_ITS_PLACE: &str = "(My tool call was not whole.)";

/// A request that can be made again with no effect but the tokens.
pub struct Repeatable<'a> {
    api: Api,
    request: Members<'a>,
}

impl<'a> Repeatable<'a> {
    /// `None` if a second request could repeat an effect, or cannot be written.
    pub fn of(api: Api, body: &'a [u8]) -> Option<Self> {
        let request = Members::parse(std::str::from_utf8(body).ok()?).ok()?;
        let is_set = |name: &&str| {
            request
                .given(name)
                .is_some_and(|value| value.text() != "false")
        };
        let settings = either(&request, "generationConfig", "generation_config");
        let settings = settings.and_then(Raw::members).unwrap_or_default();
        let choices = [
            request.count("n"),
            settings.count("candidateCount"),
            settings.count("candidate_count"),
        ];
        let tools = [
            request.list("tools"),
            request.object("toolConfig").list("tools"),
        ]
        .concat();
        let is_plain = !STATEFUL.iter().any(is_set)
            && tools.into_iter().all(is_run_by_client)
            && choices.into_iter().all(|count| count <= Some(1))
            && request.given(conversation_key(api)?).is_some();
        is_plain.then_some(Repeatable { api, request })
    }

    /// The same request, with `notice` as the conversation's last word.
    pub fn telling(&self, notice: &str) -> Option<RawJson> {
        let key = conversation_key(self.api)?;
        let given = self.request.given(key)?;
        let mut turns = match given.items() {
            Some(turns) => turns.iter().map(WriteJson::to_raw).collect(),
            None if given.is_string() => vec![self.turn("user", &given.string()?)],
            None => vec![given.to_raw()],
        };
        turns.push(self.turn("assistant", IN_ITS_PLACE));
        turns.push(self.turn("user", notice));
        Some(self.request.without(&[key]).field(key, turns).finish())
    }

    fn turn(&self, role: &str, text: &str) -> RawJson {
        let parts = || vec![ObjectWriter::new().field("text", text)];
        let turn = |role| ObjectWriter::new().field("role", role);
        match self.api {
            Api::Gemini if role == "assistant" => turn("model").field("parts", parts()),
            Api::Gemini => turn(role).field("parts", parts()),
            Api::Bedrock => turn(role).field("content", parts()),
            _ => turn(role).field("content", text),
        }
        .finish()
    }
}

/// Gemini stores an interaction, and the client would go on from the wrong one.
fn conversation_key(api: Api) -> Option<&'static str> {
    match api {
        Api::OpenAiChat | Api::Anthropic | Api::Bedrock | Api::Ollama => Some("messages"),
        Api::OpenAiResponses => Some("input"),
        Api::Gemini => Some("contents"),
        Api::GeminiInteractions => None,
    }
}

/// A tool of any kind that is not known may be the provider's own.
fn is_run_by_client(tool: Raw<'_>) -> bool {
    const LISTS_AND_SPECS: [&str; 4] = [
        "functionDeclarations",
        "function_declarations",
        "toolSpec",
        "cachePoint",
    ];
    let tool = tool.members().unwrap_or_default();
    match tool.string("type") {
        Some(kind) => matches!(&*kind, "function" | "custom"),
        None if tool.given("input_schema").is_some() => true,
        None => tool
            .iter()
            .all(|(name, value)| value.is_null() || LISTS_AND_SPECS.contains(&name)),
    }
}
