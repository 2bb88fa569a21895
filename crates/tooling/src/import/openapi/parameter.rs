//! An operation's parameters as arguments.

use indexmap::IndexSet;
use interlock_json::{Json, Object};

use super::header::{fixed_value, key_header};
use super::operation::{Operation, is_required_header};
use super::parts::kind_of;
use super::request::Request;
use super::schema::{ANYTHING, brief};
use super::security::Credentials;
use super::swagger::FORM;

/// Headers that the gateway or its plugin sets.
const NOT_ARGUMENTS: [&str; 9] = [
    "accept",
    "accept-encoding",
    "content-type",
    "authorization",
    "content-length",
    "transfer-encoding",
    "connection",
    "upgrade",
    "host",
];

/// An argument's schema, and the style that writes it.
type Argument = (Object, Option<&'static str>);

/// Fails if a parameter that is required cannot be sent.
pub(super) fn add_all<'a>(
    request: &mut Request<'a>,
    operation: &'a Operation,
    credentials: &Credentials,
) -> Result<(), String> {
    if !operation.is_read() {
        request.key_header = key_header(operation, credentials).map(String::from);
    }
    let template = request.path.clone();
    let mut unbound = names_in(&template)?;
    let mut bound = Vec::new();
    let mut parameters: Vec<_> = operation.parameters.iter().collect();
    // Only a query's names are fixed, so they are taken first.
    parameters.sort_by_key(|parameter| parameter.text("in") != Some("query"));
    for parameter in parameters {
        let name = parameter.text("name").unwrap_or_default();
        let place = parameter.text("in").unwrap_or_default();
        if place == "header" && request.key_header.as_deref() == Some(name) {
            continue;
        }
        if let Some(value) =
            fixed_value(parameter).filter(|_| is_required_header(parameter, "accept"))
        {
            request.headers.insert(name, value);
        }
        let is_ours = place == "header" && NOT_ARGUMENTS.contains(&&*name.to_lowercase());
        // A path item may declare a parameter that its path does not have.
        let is_unused = place == "path" && !unbound.contains(&name);
        if is_ours || is_unused || credentials.fill(place, name) {
            continue;
        }
        let is_required = parameter.is("required") || place == "path";
        let Some((mut schema, style)) = argument(request, parameter) else {
            let cause = format!("{place} parameter {name} cannot be sent");
            if is_required {
                return Err(format!("its required {cause}"));
            }
            request.remarks.push(format!("the optional {cause}"));
            continue;
        };
        if is_required && place != "path" {
            forbid_unwritten_values(&mut schema, style);
        }
        let wanted = if place == "header" {
            name.replace('-', "_")
        } else {
            name.into()
        };
        let argument = request.add_argument(&wanted, schema, is_required);
        if let Some(style) = style {
            request.styles.insert(&argument, style);
        }
        match place {
            "path" => {
                unbound.retain(|other| *other != name);
                bound.push((name, format!("{}{{{argument}}}", prefix_in_path(parameter))));
            }
            "header" => request.headers.insert(name, format!("{{{argument}}}")),
            _ => request.query.push(argument),
        }
    }
    for name in unbound {
        let argument = request.add_argument(name, Object::default().with("type", "string"), true);
        bound.push((name, format!("{{{argument}}}")));
    }
    request.path = filled(&template, &bound);
    Ok(())
}

/// Null and an empty object write nothing, and a DELETE without its filter deletes more.
fn forbid_unwritten_values(schema: &mut Object, style: Option<&str>) {
    let may_be_null = Json::from(schema.clone()).canonical().contains("\"null\"");
    if (may_be_null || style == Some("spread")) && schema.get("not").is_none() {
        let unwritten = vec![Json::Null, Object::default().into()];
        schema.insert("not", Object::default().with("enum", unwritten));
    }
}

/// Each `{name}` of a path, once.
fn names_in(template: &str) -> Result<Vec<&str>, String> {
    let braces: String = template.matches(['{', '}']).collect();
    if braces != "{}".repeat(braces.len() / 2) {
        return Err("the braces in its path do not pair".into());
    }
    let names: IndexSet<_> = template.split(['{', '}']).skip(1).step_by(2).collect();
    Ok(names.into_iter().collect())
}

fn filled(template: &str, bound: &[(&str, String)]) -> String {
    let piece = |(index, piece): (usize, &str)| match bound.iter().find(|(name, _)| *name == piece)
    {
        Some((_, text)) if index % 2 == 1 => text.clone(),
        _ => piece.into(),
    };
    template.split(['{', '}']).enumerate().map(piece).collect()
}

fn prefix_in_path(parameter: &Json) -> String {
    match parameter.text("style") {
        Some("matrix") => format!(";{}=", parameter.text("name").unwrap_or_default()),
        Some("label") => ".".into(),
        _ => String::new(),
    }
}

/// `None` if no route can write it as the document says.
fn argument<'a>(request: &mut Request<'a>, parameter: &'a Json) -> Option<Argument> {
    let place = parameter.text("in")?;
    let content = parameter.entries("content").first();
    let media = content.map(|(_, media)| request.document.resolved(media));
    let schema = media
        .unwrap_or(parameter)
        .get("schema")
        .unwrap_or(&ANYTHING);
    let kind = kind_of(request.document, schema);
    let media_type = content.map(|(media_type, _)| media_type.as_str());
    let has_prefix = matches!(parameter.text("style"), Some("matrix" | "label"));

    let style = match (place, media_type, kind) {
        ("querystring", Some(FORM), Some("object")) if media?.get("encoding").is_none() => {
            Some("spread")
        }
        ("query" | "header", Some("application/json"), Some("object")) => None,
        ("query" | "header" | "path", Some(media_type), _) => {
            return Some(as_text(parameter, media_type));
        }
        ("path", _, Some("object")) => return None,
        ("path", _, Some("array")) if has_prefix && parameter.is("explode") => return None,
        ("path" | "header", _, Some("array")) => match parameter.text("style") {
            None | Some("simple" | "form" | "matrix" | "label") => Some("comma"),
            Some(_) => Some(style_in_query(parameter, kind).ok()??),
        },
        ("header", _, Some("object")) if parameter.is("explode") => {
            return Some(as_text(parameter, "name=value pairs with commas between"));
        }
        ("header", _, Some("object")) => {
            return Some(as_text(parameter, "names and values with commas between"));
        }
        ("path" | "header", ..) => None,
        ("query", ..) => match style_in_query(parameter, kind) {
            Ok(style) => style,
            Err(form) => return Some(as_text(parameter, form)),
        },
        _ => return None,
    };
    let mut schema = request.converter.whole(schema);
    if let Some(text) = parameter.text("description") {
        schema.insert("description", brief(text));
    }
    Some((schema, style))
}

/// For a parameter, or for the encoding of a form's member. Fails with the form of a value that no
/// style of ours writes.
pub(super) fn style_in_query(
    parameter: &Json,
    kind: Option<&str>,
) -> Result<Option<&'static str>, &'static str> {
    let style = parameter.text("style").unwrap_or("form");
    let explodes = match parameter.get("explode") {
        Some(Json::Bool(stated)) => *stated,
        _ => style == "form",
    };
    match (style, kind) {
        ("deepObject", _) => Ok(Some("deep")),
        (_, Some("object")) if explodes => Ok(Some("spread")),
        ("spaceDelimited", Some("object")) => Err("names and values with spaces between"),
        ("pipeDelimited", Some("object")) => Err("names and values with | between"),
        (_, Some("object")) => Err("names and values with commas between"),
        _ if explodes => Ok(None),
        ("spaceDelimited", _) => Ok(Some("space")),
        ("pipeDelimited", _) => Ok(Some("pipe")),
        ("tsv", _) => Err("values with tabs between"),
        (_, Some("array")) => Ok(Some("comma")),
        _ => Ok(None),
    }
}

/// The caller gives the very text that is sent.
fn as_text(parameter: &Json, form: &str) -> Argument {
    let about = brief(parameter.text("description").unwrap_or_default());
    let description = format!("{about} As {form}.");
    let schema = Object::default().with("type", "string");
    (schema.with("description", description.trim()), None)
}
