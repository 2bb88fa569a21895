//! A document's operations, each with its references followed and its path's parameters added.

use interlock_json::{Json, Object};

use super::document::{Document, Version};
use super::swagger;
use crate::import::source::LeftOut;

const METHODS: [&str; 9] = [
    "get", "put", "post", "delete", "options", "head", "patch", "trace", "query",
];

/// The last two are Swagger's.
const PLACES: [&str; 7] = [
    "path",
    "query",
    "header",
    "cookie",
    "querystring",
    "body",
    "formData",
];

/// In OpenAPI 3's terms, whatever the document's version.
pub(super) struct Operation {
    /// In capitals.
    pub method: String,
    pub path: String,
    pub definition: Json,
    pub parameters: Vec<Json>,
    pub body: Option<Json>,
    /// Its own or its path's, if either names any.
    pub servers: Vec<Json>,
}

/// Also gives those that cannot be read.
pub(super) fn all_in(document: &Document) -> (Vec<Operation>, Vec<LeftOut>) {
    let mut operations = Vec::new();
    let mut unreadable = Vec::new();
    let paths = document.section("paths").as_object();
    for (path, item) in paths.map_or(&[][..], Object::members) {
        if path.starts_with("x-") {
            continue;
        }
        let item = match read_item(document, path, item) {
            Ok(item) => item,
            Err(reason) => {
                let (name, labels) = (path.clone(), Vec::new());
                unreadable.push(LeftOut {
                    name,
                    reason,
                    labels,
                });
                continue;
            }
        };
        let usual = METHODS
            .iter()
            .filter_map(|method| Some((*method, item.get(method)?)));
        let additional = item.entries("additionalOperations").iter();
        let additional = additional.map(|(method, definition)| (method.as_str(), definition));
        for (method, definition) in usual.chain(additional) {
            let mut operation = Operation {
                method: method.to_uppercase(),
                path: path.clone(),
                definition: definition.clone(),
                parameters: Vec::new(),
                body: None,
                servers: Vec::new(),
            };
            match operation.complete(document, &item) {
                Ok(()) => operations.push(operation),
                Err(reason) => unreadable.push(operation.left_out(reason)),
            }
        }
    }
    (operations, unreadable)
}

fn read_item(document: &Document, path: &str, item: &Json) -> Result<Json, String> {
    if !path.starts_with('/') {
        return Err("the path does not start with /".into());
    }
    let resolved = document.resolve(item)?;
    let is_miscased =
        |name: &&str| !METHODS.contains(name) && METHODS.contains(&&*name.to_lowercase());
    match resolved
        .as_object()
        .map(|item| item.names().find(is_miscased))
    {
        None => Err(format!("it is {}, not a map of methods", resolved.kind())),
        Some(Some(method)) => Err(format!("its method {method} must be in lower case")),
        Some(None) => document.inline(item),
    }
}

impl Operation {
    fn complete(&mut self, document: &Document, item: &Json) -> Result<(), String> {
        let resolved = document.resolve(&self.definition)?;
        if resolved.as_object().is_none() {
            return Err(format!("it is {}, not an operation", resolved.kind()));
        }
        self.definition = document.inline(&self.definition)?;
        for owner in [&self.definition, item] {
            for parameter in parameters_of(document, owner)? {
                let is_same = |known: &Json| {
                    known.get("name") == parameter.get("name")
                        && known.get("in") == parameter.get("in")
                };
                if !self.parameters.iter().any(is_same) {
                    self.parameters.push(parameter);
                }
            }
            if self.servers.is_empty() {
                self.servers = owner.list("servers").to_vec();
            }
        }
        if let Some(body) = self.definition.get("requestBody") {
            self.body = Some(document.inline(body)?);
        }
        if document.version == Version::Swagger2 {
            let consumes = self
                .definition
                .get("consumes")
                .unwrap_or(document.section("consumes"));
            let (parameters, body) = swagger::request(&self.parameters, consumes);
            self.parameters = parameters;
            self.body = body.or(self.body.take());
        }
        Ok(())
    }

    /// What `--only` can select it by.
    pub fn labels(&self) -> Vec<String> {
        let tags = self.definition.list("tags").iter().filter_map(Json::as_str);
        let names = tags
            .chain(self.definition.text("operationId"))
            .map(String::from);
        names
            .chain([format!("{} {}", self.method, self.path), self.path.clone()])
            .collect()
    }

    pub fn left_out(&self, reason: String) -> LeftOut {
        LeftOut {
            name: format!("{} {}", self.method, self.path),
            reason,
            labels: self.labels(),
        }
    }

    pub fn is_read(&self) -> bool {
        matches!(self.method.as_str(), "GET" | "HEAD" | "OPTIONS" | "QUERY")
    }
}

fn parameters_of(document: &Document, owner: &Json) -> Result<Vec<Json>, String> {
    let listed = match owner
        .get("parameters")
        .map(|list| document.resolve(list))
        .transpose()?
    {
        None | Some(Json::Null) => &[][..],
        Some(Json::Array(listed)) => listed,
        Some(other) => return Err(format!("its parameters are {}, not a list", other.kind())),
    };
    let read = |parameter| {
        let parameter = document.inline(parameter)?;
        match (parameter.text("name"), parameter.text("in")) {
            (Some(_), Some(place)) if PLACES.contains(&place) => Ok(parameter),
            (Some(name), Some(place)) => Err(format!(
                "its parameter {name} is in {place:?}, which is no place"
            )),
            _ => Err("one of its parameters lacks `name` or `in`".to_owned()),
        }
    };
    listed.iter().map(read).collect()
}

pub(super) fn is_required_header(parameter: &Json, name: &str) -> bool {
    let is_named = parameter
        .text("name")
        .is_some_and(|own| own.eq_ignore_ascii_case(name));
    is_named && parameter.text("in") == Some("header") && parameter.is("required")
}
