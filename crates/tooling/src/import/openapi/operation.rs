//! One operation as a draft: its name, its description and its effect.

use interlock_contract::{Schema, words_of};
use interlock_json::{Json, Object};

use super::reference::resolved;
use super::request::Builder;
use super::schema::brief;
use super::security::Credentials;
use crate::import::draft::{Draft, Repeats};

const CHANGING: [&str; 10] = [
    "login", "logout", "delete", "remove", "cancel", "send", "reset", "trigger", "create", "update",
];

pub(super) fn draft(
    document: &Json,
    (path, item): (&str, &Json),
    (method, operation): (&str, &Json),
    credentials: &Credentials,
) -> Result<Draft, String> {
    let (method, is_read) = (
        method.to_uppercase(),
        matches!(method, "get" | "head" | "options"),
    );
    if method == "TRACE" {
        return Err("TRACE cannot be sent".into());
    }
    let build = |keeps_patterns| {
        let mut builder = Builder::new(document, path, keeps_patterns);
        builder.add_parameters(operation, item, credentials, is_read)?;
        builder.add_body(
            operation
                .get("requestBody")
                .map(|body| resolved(document, body)),
        )?;
        let input = builder.input();
        Schema::compile(input.clone())
            .map_err(|fault| format!("its schema is unusable: {}", fault.message))?;
        Ok::<_, String>((builder, input))
    };
    let (builder, input) = build(true).or_else(|_| build(false))?;
    let own = Some(operation.list("servers"))
        .filter(|own| !own.is_empty())
        .unwrap_or(item.list("servers"));
    let usual = document
        .list("servers")
        .first()
        .and_then(|server| server.get("url"));
    if !own.is_empty() && own.iter().all(|server| server.get("url") != usual) {
        return Err("it has a server of its own; write its contract, on a plugin for that".into());
    }
    // One in another script would become a row of underscores.
    let is_legible = |id: &&str| {
        2 * id.matches(|c: char| c.is_ascii_alphanumeric()).count() > id.chars().count()
    };
    let name = operation.text("operationId").filter(is_legible);
    let name = name.map_or_else(
        || words_of(&format!("{method} {}", path.replace('{', "by "))).join("_"),
        String::from,
    );
    let [summary, more] =
        ["summary", "description"].map(|key| brief(operation.text(key).unwrap_or_default()));
    let gap = if summary.ends_with('.') { " " } else { ". " };
    let summary = if summary.is_empty() || more.starts_with(&summary) {
        more
    } else {
        format!("{summary}{gap}{more}")
    };
    let looks_changing = is_read
        && words_of(&name)
            .first()
            .is_some_and(|word| CHANGING.contains(&word.as_str()));
    let why = format!(
        "by its method, {method}{}",
        if looks_changing {
            "; its name says that it changes something"
        } else {
            ""
        }
    );
    let repeats = (!is_read).then(|| Repeats {
        is_harmless: matches!(&*method, "PUT" | "DELETE"),
        header: builder.key_header.clone(),
    });

    let mut draft = Draft::new(
        &name,
        &summary,
        input,
        repeats,
        why,
        Object::default().with("http", builder.route(&method)),
    );
    let tags = operation
        .list("tags")
        .iter()
        .filter_map(Json::as_str)
        .map(String::from);
    draft.labels = tags
        .chain([format!("{method} {path}"), path.into()])
        .collect();
    draft
        .fields
        .iter_mut()
        .filter(|(key, ..)| *key == "input" && !builder.notes.is_empty())
        .for_each(|field| field.2 = Some(builder.notes.join("; ")));
    Ok(draft)
}
