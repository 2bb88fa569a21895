//! A body in `multipart/form-data`.

use std::io::Cursor;

use common_multipart_rfc7578::client::multipart::{Body, Form};
use futures_util::TryStreamExt;
use interlock_contract::Part;

/// The content type, and the body.
pub(super) async fn encode(parts: Vec<(String, Part)>) -> Result<(String, Vec<u8>), String> {
    let mut form = Form::default();
    for (name, part) in parts {
        let (filename, content_type, content) = match part {
            Part::Text(text) => {
                form.add_text(escape(&name), text);
                continue;
            }
            Part::File {
                filename,
                content_type,
                content,
            } => (filename, content_type, content),
        };
        let kind = content_type.and_then(|kind| kind.parse().ok());
        let kind = kind.unwrap_or(mime::APPLICATION_OCTET_STREAM);
        form.add_reader_file_with_mime(
            escape(&name),
            Cursor::new(content),
            escape(&filename),
            kind,
        );
    }
    let content_type = form.content_type();
    let body = Body::from(form).try_concat().await;
    Ok((
        content_type,
        body.map_err(|error| error.to_string())?.into(),
    ))
}

/// As browsers do. The library writes a name between its quotes as it is.
fn escape(name: &str) -> String {
    name.replace('"', "%22")
        .replace('\\', "%5C")
        .replace('\r', "%0D")
        .replace('\n', "%0A")
}
