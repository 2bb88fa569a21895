//! Each provider's replies: where the calls are, how a turn ends, and how it reads without its calls.

mod anthropic;
mod bedrock;
mod chat;
mod dialect;
mod events;
mod gemini;
mod interactions;
mod members;
mod ollama;
mod responses;

pub(crate) use self::dialect::{Dialect, Handling, Verdicts};
pub(crate) use self::members::{either, is_error};
pub use self::responses::request_with_plain_notices;
use crate::api::Api;

pub(crate) fn dialect(api: Api) -> Box<dyn Dialect> {
    match api {
        Api::OpenAiChat => Box::<chat::Chat>::default(),
        Api::OpenAiResponses => Box::<responses::Responses>::default(),
        Api::Anthropic => Box::<anthropic::Anthropic>::default(),
        Api::Gemini => Box::<gemini::Gemini>::default(),
        Api::GeminiInteractions => Box::<interactions::Interactions>::default(),
        Api::Bedrock => Box::new(bedrock::Bedrock),
        Api::Ollama => Box::<ollama::Ollama>::default(),
    }
}
