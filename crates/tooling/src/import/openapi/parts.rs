//! What a schema says of its values, through its references and alternatives.

use interlock_json::Json;

use super::document::Document;

const MOST_PARTS: usize = 1_000;

/// The schema, and every one that describes the same value: those that it extends or may be.
pub(super) fn parts_of<'a>(document: &'a Document, schema: &'a Json) -> Vec<&'a Json> {
    parts_through(document, schema, &["allOf", "anyOf", "oneOf"])
}

fn parts_through<'a>(document: &'a Document, schema: &'a Json, keywords: &[&str]) -> Vec<&'a Json> {
    let mut parts = vec![schema];
    let mut done = 0;
    while done < parts.len().min(MOST_PARTS) {
        let part = parts[done];
        let target = part
            .text("$ref")
            .and_then(|reference| document.target(reference).ok());
        for inner in target
            .into_iter()
            .chain(keywords.iter().flat_map(|keyword| part.list(keyword)))
        {
            if !parts.iter().any(|known| std::ptr::eq(*known, inner)) {
                parts.push(inner);
            }
        }
        done += 1;
    }
    parts
}

/// The properties that no request needs, also those of the schemas that it extends.
pub(super) fn read_only<'a>(document: &'a Document, schema: &'a Json) -> Vec<&'a str> {
    let is_unsent = |(_, property): &&'a (String, Json)| {
        parts_through(document, property, &["allOf"])
            .iter()
            .any(|part| part.is("readOnly"))
    };
    let parts = parts_through(document, schema, &["allOf"]);
    let properties = parts
        .into_iter()
        .flat_map(|part| part.entries("properties"));
    properties
        .filter(is_unsent)
        .map(|(name, _)| name.as_str())
        .collect()
}

/// The type of its values, less null. Of several, the one that needs a style to be written.
pub(super) fn kind_of<'a>(document: &'a Document, schema: &'a Json) -> Option<&'a str> {
    let mut kinds = Vec::new();
    for part in parts_of(document, schema) {
        kinds.extend(part.text("type"));
        kinds.extend(part.list("type").iter().filter_map(Json::as_str));
        kinds.extend(part.get("properties").map(|_| "object"));
        kinds.extend(part.get("items").map(|_| "array"));
    }
    kinds.retain(|kind| *kind != "null");
    let compound = kinds
        .iter()
        .find(|kind| matches!(**kind, "array" | "object"));
    compound.or(kinds.first()).copied()
}

/// Whether it stands for raw bytes.
pub(super) fn is_file(schema: &Json) -> bool {
    let has_raw_content = schema
        .text("contentMediaType")
        .is_some_and(|kind| !kind.ends_with("json"))
        && schema.get("contentEncoding").is_none();
    let is_binary = matches!(schema.text("format"), Some("binary" | "file"))
        && schema.text("type") != Some("array");
    schema.text("type") == Some("file") || is_binary || has_raw_content
}

/// Whether it is a file, or a list of them.
pub(super) fn holds_files(document: &Document, schema: &Json) -> bool {
    let parts = parts_of(document, schema);
    let items = parts.iter().filter_map(|part| part.get("items"));
    let items: Vec<_> = items.flat_map(|items| parts_of(document, items)).collect();
    parts.into_iter().chain(items).any(is_file)
}
