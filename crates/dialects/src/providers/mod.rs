//! Each provider's replies: where the calls are, how a turn ends, and how it reads without its calls.

mod anthropic;
mod bedrock;
mod chat;
mod dialect;
mod events;
mod gemini;
mod members;
mod responses;

pub(crate) use self::dialect::{Dialect, Handling, Verdicts};
pub(crate) use self::members::{either, is_error};

use crate::format::Format;

pub(crate) fn dialect(format: Format) -> Box<dyn Dialect> {
    match format {
        Format::OpenAiChat => Box::<chat::Chat>::default(),
        Format::OpenAiResponses => Box::<responses::Responses>::default(),
        Format::Anthropic => Box::<anthropic::Anthropic>::default(),
        Format::Gemini => Box::<gemini::Gemini>::default(),
        Format::Bedrock => Box::new(bedrock::Bedrock),
    }
}
