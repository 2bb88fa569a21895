//! Where an API is.

use interlock_json::Json;

use super::document::{Document, Version};
use super::operation::Operation;
use super::swagger;
use crate::import::names::variable_name;

/// The document's first server, or else the first operation's if they all name their own.
pub(super) fn usual(document: &Document, operations: &[Operation]) -> Option<String> {
    if document.version == Version::Swagger2 {
        return swagger::server(document.root());
    }
    let listed = document.section("servers").as_array().unwrap_or_default();
    let all_have_own = operations
        .iter()
        .all(|operation| !operation.servers.is_empty());
    match (listed.first(), operations.first()) {
        (Some(server), _) => url_of(server),
        (None, Some(operation)) if all_have_own => url_of(operation.servers.first()?),
        _ => None,
    }
}

/// A plugin has one address.
pub(super) fn require_usual(operation: &Operation, usual: Option<&str>) -> Result<(), String> {
    let is_usual = |server| url_of(server).as_deref() == usual;
    if operation.servers.is_empty() || operation.servers.iter().any(is_usual) {
        return Ok(());
    }
    Err("it has a server of its own; write its contract, on a plugin for that".into())
}

/// With each variable's default.
fn url_of(server: &Json) -> Option<String> {
    let mut url = server.text("url")?.to_owned();
    for (name, variable) in server.entries("variables") {
        if let Some(value) = variable.get("default") {
            url = url.replace(&format!("{{{name}}}"), &value.to_plain_text());
        }
    }
    Some(url.trim_end_matches('/').into())
}

/// The plugin's `base_url`, and what to check about it. `given` is the user's choice.
pub(super) fn address(
    server: Option<&str>,
    given: Option<String>,
    plugin: &str,
) -> (String, String) {
    let variable = variable_name(plugin, "url");
    let server = server.unwrap_or_default();
    let has_path = |url: &str| url.trim_end_matches('/').matches('/').count() > 2;
    let path = relative_path(server).filter(|_| !given.as_deref().is_some_and(has_path));

    let fallback = match (given, server.strip_prefix("//")) {
        (Some(given), _) => given.trim_end_matches('/').into(),
        (None, Some(rest)) => format!("https://{rest}"),
        (None, None) => server.into(),
    };
    let is_usable = fallback.starts_with("http") && !fallback.contains(['{', '}']);
    let start = if is_usable {
        format!("${{{variable}:-{fallback}}}")
    } else {
        format!("${{{variable}}}")
    };
    let mut review = "check the address, and set each variable".to_owned();
    let is_replaced = is_usable && server.contains("//");
    if path.is_some() {
        review += &format!("; {variable} is the scheme and host alone");
    } else if !server.is_empty() && !is_replaced {
        review += &format!("; the document's server is {server}");
    }
    (start + &path.unwrap_or_default(), review)
}

/// Such a server is on the host that served the document.
fn relative_path(server: &str) -> Option<String> {
    let path = server.strip_prefix("./").unwrap_or(server);
    let first_segment = path.split('/').next().unwrap_or_default();
    let has_host = path.starts_with("//") || first_segment.contains(['.', ':']);
    let path = path.trim_matches('/');
    (!has_host && !path.is_empty() && !path.contains(['{', '}'])).then(|| format!("/{path}"))
}
