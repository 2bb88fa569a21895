//! One operation as a draft: its name, its description and its effect.

use interlock_contract::{HttpRoute, Schema, words_of};
use interlock_json::Object;

use super::document::Document;
use super::operation::Operation;
use super::request::Request;
use super::schema::brief;
use super::security::Credentials;
use super::{body, parameter};
use crate::import::decision::Decision;
use crate::import::draft::{Draft, Repeats};

const CHANGING: [&str; 10] = [
    "login", "logout", "delete", "remove", "cancel", "send", "reset", "trigger", "create", "update",
];

/// Fails with the reason why the operation cannot be expressed.
pub(super) fn of(
    document: &Document,
    operation: &Operation,
    credentials: &Credentials,
) -> Result<Draft, String> {
    let method = operation.method.as_str();
    if !HttpRoute::METHODS.contains(&method) {
        return Err(format!("{method} cannot be sent"));
    }
    let mut request = Request::new(document, &operation.path);
    parameter::add_all(&mut request, operation, credentials)?;
    if let Some(body) = &operation.body {
        body::add(&mut request, body)?;
    }
    let (input, losses) = Schema::compile_leniently(request.input()?)
        .map_err(|fault| format!("its schema is unusable: {}", fault.message))?;

    let name = name_of(operation);
    let repeats = (!operation.is_read()).then(|| Repeats {
        is_harmless: matches!(method, "PUT" | "DELETE"),
        sets_state: method != "POST",
        header: request.key_header.clone(),
    });
    let run = Object::default().with("http", request.route(method));
    let mut draft = Draft::new(
        &name,
        &summary_of(operation),
        input.json().clone(),
        repeats,
        run,
    );
    draft.labels = operation.labels();
    draft.losses = losses;
    draft.remarks = request.remarks;
    if operation.is_read() && sounds_changing(&name) {
        draft.decisions.push(Decision::ReadWithChangingName);
    }
    Ok(draft)
}

fn name_of(operation: &Operation) -> String {
    // One in another script would become a row of underscores.
    let is_legible = |id: &&str| {
        2 * id.matches(|c: char| c.is_ascii_alphanumeric()).count() > id.chars().count()
    };
    match operation.definition.text("operationId").filter(is_legible) {
        Some(id) => id.into(),
        None => {
            let path = operation.path.replace('{', "by ");
            words_of(&format!("{} {path}", operation.method)).join("_")
        }
    }
}

fn summary_of(operation: &Operation) -> String {
    let text = |key| brief(operation.definition.text(key).unwrap_or_default());
    let (summary, more) = (text("summary"), text("description"));
    if summary.is_empty() || more.starts_with(&summary) {
        return more;
    }
    let gap = if summary.ends_with('.') { " " } else { ". " };
    format!("{summary}{gap}{more}")
}

/// The verb comes first, or after the name of a group, as in `users/delete`.
fn sounds_changing(name: &str) -> bool {
    let last_part = name.rsplit(['/', '.']).next().unwrap_or(name);
    let is_changing = |part| {
        let words = words_of(part);
        words
            .first()
            .is_some_and(|verb| CHANGING.contains(&verb.as_str()))
    };
    is_changing(name) || is_changing(last_part)
}
