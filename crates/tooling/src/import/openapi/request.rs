//! An operation's parameters and body, as arguments and the route that sends them.

use interlock_json::{Json, Object};

use super::reference::resolved;
use super::schema::{Converter, brief};
use super::security::Credentials;
use crate::import::names::is_key_name;

/// Headers that the gateway or its plugin sets.
const NOT_ARGUMENTS: [&str; 8] = [
    "accept",
    "content-type",
    "authorization",
    "content-length",
    "transfer-encoding",
    "connection",
    "upgrade",
    "host",
];
static ANYTHING: Json = Json::Bool(true);

pub(super) struct Builder<'a> {
    document: &'a Json,
    converter: Converter<'a>,
    path: String,
    properties: Object,
    required: Vec<String>,
    headers: Object,
    query: Vec<String>,
    styles: Object,
    body: Option<&'static str>,
    body_from: Option<String>,
    pub key_header: Option<String>,
    pub notes: Vec<String>,
}

impl<'a> Builder<'a> {
    pub fn new(document: &'a Json, path: &str, keeps_patterns: bool) -> Self {
        Builder {
            document,
            converter: Converter::new(document, keeps_patterns),
            // Some documents tell operations on one path apart by a fragment.
            path: path.split('#').next().unwrap_or_default().into(),
            properties: Object::default(),
            required: Vec::new(),
            headers: Object::default(),
            query: Vec::new(),
            styles: Object::default(),
            body: None,
            body_from: None,
            key_header: None,
            notes: (!keeps_patterns)
                .then(|| "its patterns cannot be compiled, and were left out".into())
                .into_iter()
                .collect(),
        }
    }

    pub fn add_parameters(
        &mut self,
        operation: &'a Json,
        item: &'a Json,
        credentials: &Credentials,
        is_read: bool,
    ) -> Result<(), String> {
        let mut parameters: Vec<&Json> = Vec::new();
        for parameter in operation
            .list("parameters")
            .iter()
            .chain(item.list("parameters"))
            .map(|parameter| resolved(self.document, parameter))
        {
            parameter
                .text("name")
                .ok_or("one of its parameters is in another file; bundle the document first")?;
            if !parameters.iter().any(|known| {
                ["name", "in"]
                    .iter()
                    .all(|key| known.get(key) == parameter.get(key))
            }) {
                parameters.push(parameter);
            }
        }
        // Only a query's names are fixed, so they are taken first.
        parameters.sort_by_key(|parameter| parameter.text("in") != Some("query"));
        let template = self.path.clone();
        let mut unbound: Vec<_> = template
            .split('{')
            .skip(1)
            .filter_map(|rest| Some(rest.split_once('}')?.0))
            .collect();
        for parameter in parameters {
            let (name, place) = (
                parameter.text("name").unwrap_or_default(),
                parameter.text("in").unwrap_or_default(),
            );
            let is_ours = credentials.names.contains(&name.to_lowercase())
                || (place == "header" && NOT_ARGUMENTS.contains(&&*name.to_lowercase()));
            let (mut schema, is_required) = (self.schema_of(parameter), parameter.is("required"));
            let kind = kind_of(
                self.document,
                parameter.get("schema").unwrap_or(&ANYTHING),
                0,
            );
            let style = style_of(parameter, kind);
            // What no style of ours writes is given as the text that is sent.
            let form = match (place, kind) {
                _ if !parameter.entries("content").is_empty() => {
                    Some(parameter.entries("content")[0].0.as_str())
                }
                ("path" | "header", Some("array")) => Some("values with commas between"),
                (_, Some("object")) if place != "query" || style.is_none() => {
                    Some("names and values with commas between")
                }
                _ => None,
            };
            if let Some(form) = form {
                let about = brief(parameter.text("description").unwrap_or_default());
                schema = Object::default()
                    .with("type", "string")
                    .with("description", format!("{about} As {form}.").trim());
            }
            match place {
                "path" if unbound.contains(&name) => {
                    unbound.retain(|other| *other != name);
                    let mark = match parameter.text("style") {
                        Some("matrix") => format!(";{name}="),
                        Some("label") => ".".into(),
                        _ => String::new(),
                    };
                    self.path = self
                        .path
                        .replace(&format!("{{{name}}}"), &format!("{mark}{{{name}}}"));
                    self.add_to_path(name, schema);
                }
                "header" if is_key_name(name) && !is_read => self.key_header = Some(name.into()),
                "header" | "query" if is_ours => {}
                "header" => {
                    let argument = self.add(&name.replace('-', "_"), schema, is_required);
                    self.headers.insert(name, format!("{{{argument}}}"));
                }
                "query" => {
                    style
                        .filter(|_| form.is_none())
                        .into_iter()
                        .for_each(|style| self.styles.insert(name, style));
                    let argument = self.add(name, schema, is_required);
                    self.query.push(argument);
                }
                _ => self
                    .notes
                    .push(format!("the {place} parameter {name} is not sent")),
            }
        }
        unbound.dedup();
        unbound
            .into_iter()
            .for_each(|name| self.add_to_path(name, Object::default().with("type", "string")));
        Ok(())
    }

    fn add_to_path(&mut self, name: &str, schema: Object) {
        let argument = self.add(name, schema, true);
        self.path = self
            .path
            .replace(&format!("{{{name}}}"), &format!("{{{argument}}}"));
    }

    fn schema_of(&mut self, parameter: &'a Json) -> Object {
        let in_content = || parameter.entries("content").first()?.1.get("schema");
        let mut schema = self.converter.whole(
            parameter
                .get("schema")
                .or_else(in_content)
                .unwrap_or(&ANYTHING),
        );
        parameter
            .text("description")
            .into_iter()
            .for_each(|text| schema.insert("description", brief(text)));
        schema
    }

    /// Gives the name that the argument gets.
    fn add(&mut self, wanted: &str, schema: Object, is_required: bool) -> String {
        let mut names = std::iter::once(wanted.to_owned())
            .chain((2..).map(|number| format!("{wanted}_{number}")));
        let name = names
            .find(|name| self.properties.get(name).is_none())
            .unwrap_or_default();
        self.properties.insert(&name, schema);
        self.required.extend(is_required.then(|| name.clone()));
        name
    }

    pub fn add_body(&mut self, body: Option<&'a Json>) -> Result<(), String> {
        let Some(body) = body else { return Ok(()) };
        if body.get("$ref").is_some() {
            return Err("its body is in another file; bundle the document first".into());
        }
        let format_of = |kind: &str| match kind.split(';').next().unwrap_or_default().trim() {
            "application/json" | "*/*" | "application/*+json" => (0, "json"),
            kind if kind.ends_with("/json") || kind.ends_with("+json") => (1, "json"),
            "application/x-www-form-urlencoded" => (2, "form"),
            "multipart/form-data" => (3, "multipart"),
            _ => (4, "text"),
        };
        let Some((kind, media)) = body
            .entries("content")
            .iter()
            .min_by_key(|(kind, _)| format_of(kind))
        else {
            return Ok(());
        };
        let (rank, format) = format_of(kind);
        self.body = Some(format);
        if matches!(rank, 1 | 4) && !kind.contains('*') {
            self.headers.insert("Content-Type", kind.as_str());
        }
        self.notes
            .extend((rank >= 3).then(|| "only text can be sent in this body, and no file".into()));
        let schema = Json::from(match format {
            "text" => Object::default()
                .with("type", "string")
                .with("description", format!("The body, as {kind}.")),
            _ => self
                .converter
                .whole(media.get("schema").unwrap_or(&ANYTHING)),
        });
        let members = schema.entries("properties");
        for (name, encoding) in media
            .entries("encoding")
            .iter()
            .filter(|_| format == "form")
        {
            let member = members
                .iter()
                .find(|(known, _)| known == name)
                .map(|(_, member)| member);
            member
                .and_then(|member| style_of(encoding, kind_of(self.document, member, 0)))
                .into_iter()
                .for_each(|style| self.styles.insert(name, style));
        }
        let is_flat = !members.is_empty()
            && ["anyOf", "allOf"]
                .iter()
                .all(|keyword| schema.get(keyword).is_none())
            && schema
                .get("additionalProperties")
                .is_none_or(|others| *others == Json::Bool(false))
            && members
                .iter()
                .all(|(name, _)| self.properties.get(name).is_none());
        if is_flat {
            members
                .iter()
                .for_each(|(name, member)| self.properties.insert(name, member.clone()));
            let required = schema
                .list("required")
                .iter()
                .filter_map(Json::as_str)
                .filter(|name| !self.required.iter().any(|known| known == name));
            self.required
                .extend(required.map(String::from).collect::<Vec<_>>());
        } else {
            self.body_from = Some(self.add(
                "body",
                schema.as_object().cloned().unwrap_or_default(),
                body.is("required"),
            ));
        }
        Ok(())
    }

    pub fn input(&mut self) -> Json {
        let (mut input, definitions) = (
            Object::default().with("type", "object"),
            self.converter.definitions(),
        );
        self.notes.extend(
            self.converter
                .has_unresolved
                .then(|| "a schema in another file was taken to admit anything".into()),
        );
        if !self.required.is_empty() {
            input.insert("required", self.required.clone());
        }
        input.insert("properties", self.properties.clone());
        if definitions.is_empty() {
            input.into()
        } else {
            input.with("$defs", definitions).into()
        }
    }

    /// The short form, where that says it all.
    pub fn route(&self, method: &str) -> Json {
        let usual = matches!(method, "POST" | "PUT" | "PATCH").then_some("json");
        let lists_query = self.body.is_some() && self.body_from.is_none() && !self.query.is_empty();
        let details: Object = [
            (
                "headers",
                (!self.headers.is_empty()).then(|| self.headers.clone().into()),
            ),
            ("query", lists_query.then(|| self.query.clone().into())),
            (
                "body",
                (self.body != usual).then(|| self.body.unwrap_or("none").into()),
            ),
            ("body_from", self.body_from.as_deref().map(Json::from)),
            (
                "styles",
                (!self.styles.is_empty()).then(|| self.styles.clone().into()),
            ),
        ]
        .into_iter()
        .filter_map(|(key, value)| Some((key.to_owned(), value?)))
        .collect();
        if details.is_empty() {
            return format!("{method} {}", self.path).into();
        }
        let start = Object::default()
            .with("method", method)
            .with("path", self.path.as_str());
        start
            .members()
            .iter()
            .chain(details.members())
            .cloned()
            .collect::<Object>()
            .into()
    }
}

/// The type of its values, less null.
fn kind_of<'a>(document: &'a Json, schema: &'a Json, depth: usize) -> Option<&'a str> {
    let schema = resolved(document, schema);
    let own = schema
        .text("type")
        .into_iter()
        .chain(schema.list("type").iter().filter_map(Json::as_str));
    let parts = ["allOf", "anyOf", "oneOf"]
        .iter()
        .flat_map(|keyword| schema.list(keyword))
        .filter(|_| depth < 3);
    let mut kinds = own
        .chain(schema.get("properties").map(|_| "object"))
        .chain(parts.filter_map(|part| kind_of(document, part, depth + 1)));
    kinds.find(|kind| *kind != "null")
}

fn style_of(parameter: &Json, kind: Option<&str>) -> Option<&'static str> {
    let stays_whole = parameter.get("explode") == Some(&Json::Bool(false));
    match parameter.text("style") {
        Some("deepObject") => Some("deep"),
        Some("spaceDelimited") if !parameter.is("explode") => Some("space"),
        Some("pipeDelimited") if !parameter.is("explode") => Some("pipe"),
        _ if stays_whole && kind == Some("array") => Some("comma"),
        _ => (kind == Some("object") && !stays_whole).then_some("spread"),
    }
}
