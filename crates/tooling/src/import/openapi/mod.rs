//! Drafts from OpenAPI 3.0 and 3.1: a tool for each operation.

mod operation;
mod reference;
mod request;
mod schema;
mod security;

use std::path::Path;

use interlock_contract::{Fault, Faults, Location, source};
use interlock_json::{Json, Object};

use self::reference::resolved;
use super::draft::Source;
use super::names::{plugin_name, variable_name};

const METHODS: [&str; 8] = [
    "get", "put", "post", "delete", "options", "head", "patch", "trace",
];

/// `base_url` stands in for the document's first server.
pub fn from_openapi(
    path: &Path,
    plugin: Option<String>,
    base_url: Option<String>,
) -> Result<Source, Faults> {
    let document = source::load_value(path)?;
    if !document
        .get("openapi")
        .is_some_and(|version| version.to_plain_text().starts_with('3'))
    {
        let cure = if document.get("swagger").is_some() {
            "Convert it from Swagger 2.0 first."
        } else {
            "It must have `openapi: 3.0` or `3.1`."
        };
        return Err(Fault::new(
            &Location::whole_file(path),
            "This is not an OpenAPI 3 document.",
            cure,
        )
        .into());
    }
    let plugin = plugin.unwrap_or_else(|| {
        plugin_name(
            document
                .get("info")
                .and_then(|info| info.text("title"))
                .unwrap_or_default(),
        )
    });
    let items = document
        .entries("paths")
        .iter()
        .filter(|(path, _)| path.starts_with('/'))
        .map(|(path, item)| (path, resolved(&document, item)));
    let operations: Vec<_> = items
        .flat_map(|(path, item)| {
            METHODS
                .iter()
                .filter_map(move |method| Some((path, item, *method, item.get(method)?)))
        })
        .collect();

    let credentials = security::of(
        &document,
        operations.iter().map(|(.., operation)| *operation),
        &plugin,
    );
    let fallback = base_url
        .or_else(|| server(&document))
        .filter(|url| url.starts_with("http") && !url.contains(['{', '}']));
    let url = format!(
        "${{{}{}}}{}",
        variable_name(&plugin, "url"),
        fallback.map(|url| format!(":-{url}")).unwrap_or_default(),
        credentials.query
    );
    let mut http = Object::default().with("base_url", url);
    if !credentials.headers.is_empty() {
        http.insert("headers", credentials.headers.clone());
    }
    let review = ["check the address, and set each variable".to_owned()]
        .into_iter()
        .chain(credentials.notes.clone())
        .collect::<Vec<_>>()
        .join("; ");
    let mut source = Source {
        plugin,
        settings: Object::default().with("http", http).into(),
        review,
        drafts: Vec::new(),
        left_out: Vec::new(),
    };
    for (path, item, method, definition) in operations {
        match operation::draft(&document, (path, item), (method, definition), &credentials) {
            Ok(draft) => source.add(draft),
            Err(why) => source
                .left_out
                .push((format!("{} {path}", method.to_uppercase()), why)),
        }
    }
    Ok(source)
}

fn server(document: &Json) -> Option<String> {
    let server = document.list("servers").first()?;
    let fill = |url: String, (name, variable): &(String, Json)| {
        variable.get("default").map_or(url.clone(), |value| {
            url.replace(&format!("{{{name}}}"), &value.to_plain_text())
        })
    };
    Some(
        server
            .entries("variables")
            .iter()
            .fold(server.text("url")?.into(), fill),
    )
}
