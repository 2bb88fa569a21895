//! A cut turn as an error, in the shape that each provider's SDK raises.

use interlock_json::{ObjectWriter, RawJson};

use crate::api::Api;
use crate::frames::Event;

const CODE: &str = "tool_call_withheld";

/// For a reply that is no stream. Its status is 400, which no SDK tries again.
pub(crate) fn body(api: Api, message: &str) -> RawJson {
    let error = ObjectWriter::new().field("message", message);
    let request_error = || error.clone().field("type", "invalid_request_error");
    let reply = ObjectWriter::new();
    match api {
        Api::OpenAiChat | Api::OpenAiResponses => {
            reply.field("error", request_error().field("code", CODE))
        }
        Api::Anthropic => reply.field("type", "error").field("error", request_error()),
        Api::Gemini => reply.field("error", error.field("code", 400).field("status", "ABORTED")),
        Api::GeminiInteractions => reply.field("error", error.field("code", CODE)),
        Api::Bedrock => error.field("__type", "ValidationException"),
        Api::Ollama => reply.field("error", message),
    }
    .finish()
}

/// For a stream, whose status has gone out.
pub(crate) fn event(api: Api, message: &str) -> Event {
    let body = body(api, message);
    let fields = body.as_raw().members().unwrap_or_default().without(&[]);
    let (name, fields) = match api {
        Api::OpenAiResponses => {
            let own = fields.field("type", "error").field("code", CODE);
            let own = own.field("message", message).field("sequence_number", 0);
            (Some("error"), own)
        }
        Api::Anthropic => (Some("error"), fields),
        Api::GeminiInteractions => (Some("error"), fields.field("event_type", "error")),
        _ => (None, fields),
    };
    Event::made(name, fields.finish())
}
