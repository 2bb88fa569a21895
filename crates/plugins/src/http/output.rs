//! A reply's body as a result: JSON, text in its own charset, or bytes with their type.

use base64::prelude::{BASE64_STANDARD, Engine};
use encoding_rs::{Encoding, UTF_8};
use http::HeaderMap;
use http::header::CONTENT_TYPE;
use interlock_engine::Output;
use interlock_json::ObjectWriter;
use interlock_mcp::text_block;
use mime::Mime;

pub(super) fn of_body(headers: &HeaderMap, body: &[u8]) -> Output {
    let stated = headers
        .get(CONTENT_TYPE)
        .and_then(|kind| kind.to_str().ok());
    if let Ok(text) = std::str::from_utf8(body)
        && (text.is_empty() || stated == Some("application/json"))
    {
        return Output::from_text(text);
    }
    let kind = stated.and_then(|kind| kind.replace([' ', '\t'], "").parse::<Mime>().ok());
    let kind = kind.unwrap_or(mime::APPLICATION_OCTET_STREAM);
    let charset = kind.get_param(mime::CHARSET);
    let encoding = charset.map(|name| Encoding::for_label_no_replacement(name.as_str().as_bytes()));
    let states_charset = encoding.is_some() && !is_media(&kind);
    if let Some(encoding) = encoding.unwrap_or(Some(UTF_8))
        && (is_text(&kind) || states_charset)
    {
        let (text, _, has_errors) = encoding.decode(body);
        // With one bad byte, a text is still more use as text.
        let is_binary = has_errors && (!is_text(&kind) || text.contains('\0'));
        return if is_binary {
            of_bytes(&kind, body)
        } else {
            Output::from_text(&text)
        };
    }
    // Many servers call their JSON an octet stream, or give it no type.
    match std::str::from_utf8(body) {
        Ok(text) if !is_media(&kind) && !text.contains('\0') => Output::from_text(text),
        _ => of_bytes(&kind, body),
    }
}

fn is_text(kind: &Mime) -> bool {
    const FORMATS: [&str; 7] = [
        "json",
        "xml",
        "yaml",
        "x-yaml",
        "x-ndjson",
        "javascript",
        "x-www-form-urlencoded",
    ];
    let format = kind.suffix().unwrap_or(kind.subtype());
    kind.type_() == mime::TEXT || FORMATS.contains(&format.as_str())
}

fn is_media(kind: &Mime) -> bool {
    [mime::IMAGE, mime::AUDIO, mime::VIDEO, mime::FONT].contains(&kind.type_())
        || kind.subtype() == mime::PDF
}

/// In MCP's content blocks, which every door knows how to pass on.
fn of_bytes(kind: &Mime, body: &[u8]) -> Output {
    let media_type = kind.essence_str();
    let base64 = BASE64_STANDARD.encode(body);
    let bytes = match kind.type_() {
        mime::IMAGE | mime::AUDIO => ObjectWriter::new()
            .field("type", kind.type_().as_str())
            .field("mimeType", media_type)
            .field("data", base64),
        _ => {
            let resource = ObjectWriter::new()
                .field("uri", "interlock:reply")
                .field("mimeType", media_type)
                .field("blob", base64);
            ObjectWriter::new()
                .field("type", "resource")
                .field("resource", resource)
        }
    };
    let words = format!("The reply is {} bytes of {media_type}.", body.len());
    Output::Mcp(
        ObjectWriter::new()
            .field("content", vec![text_block(&words), bytes.finish()])
            .finish(),
    )
}
