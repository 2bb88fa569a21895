//! Drafts from OpenAPI 3 and Swagger 2: a tool for each operation.

mod body;
mod document;
mod draft;
mod header;
mod merge;
mod operation;
mod parameter;
mod parts;
mod request;
mod schema;
mod security;
mod server;
mod swagger;

use std::path::Path;

use interlock_contract::Faults;
use interlock_json::Object;

use self::document::Document;
use self::security::Credentials;
use super::names::plugin_name;
use super::source::Source;

/// `base_url` stands in for the document's first server.
pub fn from_openapi(
    path: &Path,
    plugin: Option<String>,
    base_url: Option<String>,
) -> Result<Source, Faults> {
    let document = Document::load(path)?;
    let title = document.section("info").text("title");
    let plugin = plugin.unwrap_or_else(|| plugin_name(title.unwrap_or_default()));
    let (operations, unreadable) = operation::all_in(&document);
    let credentials = Credentials::of(&document, &operations, &plugin);
    let server = server::usual(&document, &operations);

    let (address, mut review) = server::address(server.as_deref(), base_url, &plugin);
    let mut http = Object::default().with("base_url", address + &credentials.query);
    if !credentials.headers.is_empty() {
        http.insert("headers", credentials.headers.clone());
    }
    for note in &credentials.notes {
        review += &format!("; {note}");
    }
    let mut source = Source::new(plugin, Object::default().with("http", http).into(), review);
    source.left_out = unreadable;
    for operation in &operations {
        let drafted = server::require_usual(operation, server.as_deref())
            .and_then(|()| draft::of(&document, operation, &credentials));
        match drafted {
            Ok(draft) => source.add(draft),
            Err(reason) => source.left_out.push(operation.left_out(reason)),
        }
    }
    Ok(source)
}
