//! The results of a turn's calls, as the messages that a provider wants next.

use interlock_json::{ObjectWriter, RawJson, WriteJson};

use crate::call::{Kind, ToolCall};
use crate::format::Format;

/// What the model is to read about one call.
pub struct ToolOutcome {
    /// The result, or what went wrong.
    pub text: String,
    /// In a format whose results take no images, each is replaced by a note.
    pub images: Vec<Image>,
    /// Marks the result as a failure, in the formats that can.
    pub is_error: bool,
}

/// An image in a tool's result.
pub struct Image {
    /// Such as `image/png`.
    pub media_type: String,
    /// Its bytes, in base64.
    pub base64: String,
}

/// One result for each call, in order, ready to append after the model's own message.
pub fn result_messages(format: Format, results: &[(ToolCall, ToolOutcome)]) -> Vec<RawJson> {
    let each = results
        .iter()
        .enumerate()
        .map(|(position, (call, outcome))| {
            let id = call
                .id
                .clone()
                .unwrap_or_else(|| format!("call_{position}"));
            match format {
                Format::OpenAiChat => chat(call, &id, outcome),
                Format::OpenAiResponses => responses(call, &id, outcome),
                Format::Anthropic => anthropic(&id, outcome),
                Format::Gemini => gemini(call, outcome),
                Format::Bedrock => bedrock(&id, outcome),
            }
            .finish()
        });
    let each: Vec<_> = each.collect();
    let list = match format {
        Format::Anthropic | Format::Bedrock if !each.is_empty() => "content",
        Format::Gemini if !each.is_empty() => "parts",
        _ => return each,
    };
    vec![
        ObjectWriter::new()
            .field("role", "user")
            .field(list, each)
            .finish(),
    ]
}

impl ToolOutcome {
    fn text_alone(&self) -> String {
        let missing = self
            .images
            .iter()
            .map(|image| format!("\n[An image ({}) is left out.]", image.media_type));
        std::iter::once(self.text.clone()).chain(missing).collect()
    }

    /// A plain string, unless there are images.
    fn with_images(&self, text_kind: &str, image: impl Fn(&Image) -> ObjectWriter) -> RawJson {
        if self.images.is_empty() {
            return self.text.to_raw();
        }
        let text = ObjectWriter::new()
            .field("type", text_kind)
            .field("text", &self.text);
        std::iter::once(text)
            .chain(self.images.iter().map(image))
            .collect::<Vec<_>>()
            .to_raw()
    }
}

fn chat(call: &ToolCall, id: &str, outcome: &ToolOutcome) -> ObjectWriter {
    match call.kind {
        Kind::OldFunction => ObjectWriter::new()
            .field("role", "function")
            .field("name", &call.name),
        _ => ObjectWriter::new()
            .field("role", "tool")
            .field("tool_call_id", id),
    }
    .field("content", outcome.text_alone())
}

fn responses(call: &ToolCall, id: &str, outcome: &ToolOutcome) -> ObjectWriter {
    let image = |image: &Image| {
        let url = format!("data:{};base64,{}", image.media_type, image.base64);
        ObjectWriter::new()
            .field("type", "input_image")
            .field("image_url", url)
    };
    ObjectWriter::new()
        .field(
            "type",
            if call.kind == Kind::Custom {
                "custom_tool_call_output"
            } else {
                "function_call_output"
            },
        )
        .field("call_id", id)
        .field("output", outcome.with_images("input_text", image))
}

fn anthropic(id: &str, outcome: &ToolOutcome) -> ObjectWriter {
    let image = |image: &Image| {
        let source = ObjectWriter::new()
            .field("type", "base64")
            .field("media_type", &image.media_type);
        ObjectWriter::new()
            .field("type", "image")
            .field("source", source.field("data", &image.base64))
    };
    ObjectWriter::new()
        .field("type", "tool_result")
        .field("tool_use_id", id)
        .field("content", outcome.with_images("text", image))
        .field("is_error", outcome.is_error)
}

/// The result stays text: Gemini would follow a `$ref` key in an object.
fn gemini(call: &ToolCall, outcome: &ToolOutcome) -> ObjectWriter {
    let response = ObjectWriter::new().field(
        if outcome.is_error { "error" } else { "output" },
        outcome.text_alone(),
    );
    let named = ObjectWriter::new()
        .optional("id", call.id.as_ref())
        .field("name", &call.name);
    ObjectWriter::new().field("functionResponse", named.field("response", response))
}

fn bedrock(id: &str, outcome: &ToolOutcome) -> ObjectWriter {
    let result = ObjectWriter::new()
        .field("toolUseId", id)
        .field(
            "content",
            vec![ObjectWriter::new().field("text", outcome.text_alone())],
        )
        .field("status", if outcome.is_error { "error" } else { "success" });
    ObjectWriter::new().field("toolResult", result)
}
