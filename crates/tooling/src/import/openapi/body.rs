//! An operation's body as arguments.

use interlock_json::{Json, Object};

use super::document::{Document, NOTHING};
use super::parameter::style_in_query;
use super::parts::{holds_files, is_file, kind_of, parts_of};
use super::request::Request;
use super::schema::ANYTHING;
use super::swagger::{FORM, MULTIPART};

/// With any other keyword, a body says something that its members alone do not.
const FLAT_KEYWORDS: [&str; 7] = [
    "type",
    "properties",
    "required",
    "description",
    "deprecated",
    "default",
    "format",
];
/// How the names of types end whose bodies are text, beside `text/…`.
const TEXT_ENDINGS: [&str; 8] = [
    "xml", "yaml", "json", "jsonl", "graphql", "sql", "jwt", "rfc822",
];

/// In the order in which they are preferred.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Format {
    Json,
    /// Such as `application/merge-patch+json`.
    NamedJson,
    Form,
    Multipart,
    Text,
    /// Any bytes, of which a call can give text.
    Bytes,
    Unsendable,
}

/// Fails if the body cannot be sent as the document says.
pub(super) fn add<'a>(request: &mut Request<'a>, body: &'a Json) -> Result<(), String> {
    let document = request.document;
    let content = document.resolve(body.get("content").unwrap_or(&NOTHING))?;
    let offered = content.as_object().map_or(&[][..], Object::members);
    let Some((media_type, media)) = offered.iter().min_by_key(|(name, _)| format_of(name)) else {
        let is_needed = body.is("required");
        return if is_needed {
            Err("its required body has no `content`".into())
        } else {
            Ok(())
        };
    };
    let media = document.resolve(media)?;
    let schema = media.get("schema").unwrap_or(&ANYTHING);
    let format = match format_of(media_type) {
        Format::Json if media_type == "*/*" && is_file(document.resolved(schema)) => Format::Bytes,
        format => format,
    };
    request.body = Some(match format {
        Format::Json | Format::NamedJson => "json",
        Format::Form => "form",
        Format::Multipart => "multipart",
        Format::Text | Format::Bytes => "text",
        Format::Unsendable => {
            return Err(format!("its body is {media_type}, which cannot be sent"));
        }
    });
    let is_form = matches!(format, Format::Form | Format::Multipart);
    if !is_form && media_type != "application/json" && !media_type.contains(['*', '{', '}']) {
        request.headers.insert("Content-Type", media_type.as_str());
    }
    if format == Format::Bytes {
        request
            .remarks
            .push("only text can be sent as its body".into());
    }
    if matches!(format, Format::Text | Format::Bytes) {
        add_text(request, body, schema, media_type);
        return Ok(());
    }

    request.converter.takes_files = format == Format::Multipart;
    let converted = request.converter.whole(schema);
    if is_form {
        if kind_of(document, schema).is_some_and(|kind| kind != "object") {
            return Err(format!("its {media_type} body is not an object"));
        }
        add_styles(request, media, format)?;
    }
    // With a discriminator, the members are those of a schema that extends this one.
    let is_extended = document.resolved(schema).get("discriminator").is_some();
    let flat = with_shown_members(converted.clone(), &examples_of(document, media));
    if is_flat(request, &flat) && has_members(&converted) && !is_extended {
        add_members(request, body, flat.into());
    } else {
        let converted = if is_form && converted.is_empty() {
            converted.with("type", "object")
        } else {
            converted
        };
        request.body_from = Some(request.add_argument("body", converted, body.is("required")));
    }
    Ok(())
}

fn format_of(media_type: &str) -> Format {
    let essence = media_type
        .split(';')
        .next()
        .unwrap_or_default()
        .trim()
        .to_lowercase();
    let charset = media_type
        .to_lowercase()
        .split_once("charset=")
        .map(|(_, name)| name.contains("utf-8"));
    match essence.as_str() {
        _ if charset == Some(false) => Format::Unsendable,
        "application/json" | "*/*" | "application/*" | "application/*+json" => Format::Json,
        kind if kind.ends_with("/json") || kind.ends_with("+json") => Format::NamedJson,
        FORM => Format::Form,
        MULTIPART => Format::Multipart,
        "application/octet-stream" => Format::Bytes,
        kind if kind.starts_with("text/") => Format::Text,
        kind if TEXT_ENDINGS.iter().any(|ending| kind.ends_with(ending)) => Format::Text,
        _ => Format::Unsendable,
    }
}

fn add_text<'a>(request: &mut Request<'a>, body: &Json, schema: &'a Json, media_type: &str) {
    let mut text = match kind_of(request.document, schema) {
        Some("string") => request.converter.whole(schema),
        _ => Object::default().with("type", "string"),
    };
    text.remove("format");
    text.insert("description", format!("The body, as {media_type}."));
    request.body_from = Some(request.add_argument("body", text, body.is("required")));
}

/// How each member of a form is written, where that is not the default.
fn add_styles(request: &mut Request, media: &Json, format: Format) -> Result<(), String> {
    let document = request.document;
    let parts = parts_of(document, media.get("schema").unwrap_or(&ANYTHING));
    let takes_any_file = |part: &&Json| {
        part.get("additionalProperties")
            .is_some_and(|any| holds_files(document, any))
    };
    if parts.iter().any(takes_any_file) {
        return Err("the files of its body have no fixed names".into());
    }
    let styled_parameters = request.styles.clone();
    for (name, member) in parts.iter().flat_map(|part| part.entries("properties")) {
        let encoding = media
            .get("encoding")
            .and_then(|all| all.get(name))
            .unwrap_or(&NOTHING);
        let style = style_of_member(document, member, encoding, format)
            .map_err(|form| format!("its form's member {name} would have to be {form}"))?;
        // A route has one style for each name.
        let theirs = styled_parameters.get(name).and_then(Json::as_str);
        if request.properties.get(name).is_some() && theirs != style {
            return Err(format!(
                "a parameter and a member of its form, both {name}, are written in different ways"
            ));
        }
        if let Some(style) = style {
            request.styles.insert(name, style);
        }
    }
    Ok(())
}

/// Fails with the form of a value that no style of ours writes.
fn style_of_member(
    document: &Document,
    member: &Json,
    encoding: &Json,
    format: Format,
) -> Result<Option<&'static str>, &'static str> {
    let kind = kind_of(document, member);
    let content_type = encoding.text("contentType").map(format_of);
    // From 3.1, raw bytes have no type.
    let is_raw = kind.is_none() && content_type >= Some(Format::Bytes);
    if format == Format::Multipart && (is_raw || holds_files(document, member)) {
        Ok(Some("file"))
    } else if encoding.get("style").or(encoding.get("explode")).is_some() {
        style_in_query(encoding, kind)
    } else if format == Format::Form && content_type == Some(Format::Json) && kind == Some("array")
    {
        Err("a list in JSON")
    } else {
        Ok(None)
    }
}

/// Undeclared arguments are refused, so what the schema only requires is declared, and what the
/// maker's own examples send.
fn with_shown_members(schema: Object, examples: &[&Json]) -> Object {
    let required = schema
        .get("required")
        .and_then(Json::as_array)
        .unwrap_or_default();
    let mut names: Vec<_> = required.iter().filter_map(Json::as_str).collect();
    if schema.get("additionalProperties").is_none() {
        names.extend(
            examples
                .iter()
                .filter_map(|example| example.as_object())
                .flat_map(Object::names),
        );
    }
    let mut members = schema
        .get("properties")
        .and_then(Json::as_object)
        .cloned()
        .unwrap_or_default();
    for name in names {
        if members.get(name).is_none() {
            members.insert(name, Object::default());
        }
    }
    schema.with("properties", members)
}

/// One that lists none takes any, unless it says that it is empty.
fn has_members(schema: &Object) -> bool {
    let members = schema.get("properties").and_then(Json::as_object);
    members.is_some_and(|members| !members.is_empty())
        || schema.get("additionalProperties").is_some()
}

/// Whether the body's members can stand beside the parameters.
fn is_flat(request: &Request, schema: &Object) -> bool {
    let is_closed = schema.get("additionalProperties") == Some(&Json::Bool(false));
    let members = schema.get("properties").and_then(Json::as_object);
    let mut names = members.into_iter().flat_map(Object::names);
    let is_plain = |keyword| {
        FLAT_KEYWORDS.contains(&keyword) || (keyword == "additionalProperties" && is_closed)
    };
    let is_object = match schema.get("type") {
        Some(Json::Array(kinds)) => kinds
            .iter()
            .all(|kind| matches!(kind.as_str(), Some("object" | "null"))),
        kind => kind.is_none_or(|kind| kind.as_str() == Some("object")),
    };
    is_object
        && schema.names().all(is_plain)
        && names.all(|name| request.properties.get(name).is_none())
}

fn add_members(request: &mut Request, body: &Json, schema: Json) {
    let parameters: Vec<_> = request.properties.names().map(String::from).collect();
    for (name, member) in schema.entries("properties") {
        request.properties.insert(name, member.clone());
    }
    let required: Vec<_> = schema
        .list("required")
        .iter()
        .filter_map(Json::as_str)
        .collect();
    request
        .styles
        .retain(|name, _| request.properties.get(name).is_some());

    // Where `required` is not stated and `{}` is valid, that suits either kind of server.
    request.is_body_optional = match body.get("required") {
        Some(stated) => *stated != Json::Bool(true),
        None => !required.is_empty(),
    };
    if !request.is_body_optional {
        request
            .required
            .extend(required.into_iter().map(String::from));
    } else if request.properties.members().len() == parameters.len() {
        request.body = None;
        request.is_body_optional = false;
    } else if !required.is_empty() {
        request.rules = required_unless_only(&parameters, required);
    }
}

/// A call has either no member of the body, or all that the body requires.
fn required_unless_only(parameters: &[String], required: Vec<&str>) -> Object {
    let has_no_member = match parameters {
        [] => Object::default().with("maxProperties", 0),
        _ => Object::default().with(
            "propertyNames",
            Object::default().with("enum", parameters.to_vec()),
        ),
    };
    Object::default()
        .with("if", has_no_member)
        .with("else", Object::default().with("required", required))
        .with("additionalProperties", false)
}

fn examples_of<'a>(document: &'a Document, media: &'a Json) -> Vec<&'a Json> {
    let schema = document.resolved(media.get("schema").unwrap_or(&ANYTHING));
    let named = media.entries("examples").iter().filter_map(|(_, example)| {
        let example = document.resolved(example);
        example.get("value").or(example.get("dataValue"))
    });
    let single = [media, schema]
        .into_iter()
        .filter_map(|owner| owner.get("example"));
    named
        .chain(single)
        .chain(schema.list("examples"))
        .map(|example| document.resolved(example))
        .collect()
}
