//! Swagger 2's parameters, bodies and address in OpenAPI 3's terms.

use interlock_json::{Json, Object};

pub(super) const FORM: &str = "application/x-www-form-urlencoded";
pub(super) const MULTIPART: &str = "multipart/form-data";

/// The parameters that stay such, and the body that the others make.
pub(super) fn request(parameters: &[Json], consumes: &Json) -> (Vec<Json>, Option<Json>) {
    let types = consumes.as_array().unwrap_or_default().iter();
    let mut types: Vec<_> = types.filter_map(Json::as_str).collect();
    // Only OpenAPI 3 says that such a parameter is ignored.
    let is_type = |parameter: &&Json| {
        parameter
            .text("name")
            .is_some_and(|name| name.eq_ignore_ascii_case("content-type"))
    };
    let stated = parameters
        .iter()
        .filter(is_type)
        .flat_map(|header| header.list("enum").iter().chain(header.get("default")));
    let stated: Vec<_> = stated.filter_map(Json::as_str).collect();
    if !stated.is_empty() {
        types = stated;
    }
    let mut kept = Vec::new();
    let mut fields = Vec::new();
    let mut body = None;
    for parameter in parameters {
        match parameter.text("in") {
            Some("body") => body = Some(whole_body(parameter, &types)),
            Some("formData") => fields.push(parameter),
            _ => kept.push(with_schema(parameter).into()),
        }
    }
    if !fields.is_empty() {
        body = Some(form_body(&fields, &types));
    }
    (kept, body)
}

/// A parameter is its own schema, and `collectionFormat` is its style.
fn with_schema(parameter: &Json) -> Object {
    let mut converted = parameter.as_object().cloned().unwrap_or_default();
    if parameter.get("schema").is_none() {
        converted.insert("schema", parameter.clone());
    }
    if parameter.text("type") == Some("array") {
        let (style, explode) = match parameter.text("collectionFormat") {
            Some("multi") => ("form", true),
            Some("ssv") => ("spaceDelimited", false),
            Some("pipes") => ("pipeDelimited", false),
            Some("csv") | None => ("form", false),
            Some(other) => (other, false),
        };
        converted.insert("style", style);
        converted.insert("explode", explode);
    }
    converted
}

fn whole_body(parameter: &Json, types: &[&str]) -> Json {
    let schema = parameter.get("schema").cloned().unwrap_or(true.into());
    let media = Json::from(Object::default().with("schema", schema));
    let types = if types.is_empty() {
        &["application/json"]
    } else {
        types
    };
    let content: Object = types
        .iter()
        .map(|kind| (kind.to_string(), media.clone()))
        .collect();
    let mut body = Object::default().with("content", content);
    if let Some(required) = parameter.get("required") {
        body.insert("required", required.clone());
    }
    body.into()
}

fn form_body(fields: &[&Json], types: &[&str]) -> Json {
    let mut properties = Object::default();
    let mut encoding = Object::default();
    let mut required = Vec::new();
    for field in fields {
        let name = field.text("name").unwrap_or_default();
        properties.insert(name, field.get("schema").unwrap_or(field).clone());
        encoding.insert(name, with_schema(field));
        if field.is("required") {
            required.push(name);
        }
    }
    let has_file = fields
        .iter()
        .any(|field| field.text("type") == Some("file"));
    let takes = |wanted| types.iter().any(|kind| kind.starts_with(wanted));
    let kind = if has_file || (takes(MULTIPART) && !takes(FORM)) {
        MULTIPART
    } else {
        FORM
    };
    let is_required = !required.is_empty();
    let schema = Object::default()
        .with("type", "object")
        .with("required", required)
        .with("properties", properties);
    let media = Object::default()
        .with("schema", schema)
        .with("encoding", encoding);
    let content = Object::default().with(kind, media);
    Object::default()
        .with("required", is_required)
        .with("content", content)
        .into()
}

/// Without a host, only the path is known.
pub(super) fn server(root: &Json) -> Option<String> {
    let path = root.text("basePath").map(|path| path.trim_end_matches('/'));
    let Some(host) = root.text("host").filter(|host| !host.is_empty()) else {
        return path.map(String::from);
    };
    let schemes = root.list("schemes");
    let is_plain = schemes.contains(&"http".into()) && !schemes.contains(&"https".into());
    let scheme = if is_plain { "http" } else { "https" };
    Some(format!("{scheme}://{host}{}", path.unwrap_or_default()))
}
