//! What a model is told of a call.

use interlock_dialects::{Image, ToolOutcome};
use interlock_engine::{Answer, Output};
use interlock_json::Members;

pub(super) fn outcome(answer: &Answer) -> ToolOutcome {
    let mut lines = Vec::new();
    let mut images = Vec::new();
    match (&answer.error, &answer.output) {
        (Some(error), _) => lines.push(format!("{}: {}", error.code, error.message)),
        (None, Some(output)) => {
            lines.push(text_of(output));
            for block in output
                .blocks()
                .into_iter()
                .filter_map(|block| block.members())
            {
                match image(&block) {
                    Some(image) => images.push(image),
                    None => lines.extend(in_words(&block)),
                }
            }
        }
        (None, None) => {}
    }
    lines.retain(|line| !line.is_empty());
    if lines.is_empty() {
        lines.push("Done.".into());
    }
    lines.extend(answer.notes());
    ToolOutcome {
        text: lines.join("\n"),
        images,
        is_error: answer.error.is_some(),
    }
}

/// An MCP tool may give only `structuredContent`.
fn text_of(output: &Output) -> String {
    match output.text() {
        text if text.is_empty() && !output.result().as_raw().is_string() => {
            output.result().into_string()
        }
        text => text.into(),
    }
}

fn image(block: &Members) -> Option<Image> {
    let is_common = |kind: &str| {
        matches!(
            kind,
            "image/png" | "image/jpeg" | "image/gif" | "image/webp"
        )
    };
    let media_type = block.string("mimeType").filter(|kind| is_common(kind))?;
    Some(Image {
        media_type: media_type.into(),
        base64: block.string("data")?.into(),
    })
}

/// What a model can be told of a block that is neither text nor an image.
fn in_words(block: &Members) -> Option<String> {
    let kind = block.string("type").filter(|kind| kind != "text")?;
    let text = block.object("resource").string("text").map(String::from);
    let link = block.string("uri").map(|uri| format!("[A link: {uri}]"));
    text.or(link)
        .or_else(|| Some(format!("[A block of the type {kind} is left out.]")))
}
