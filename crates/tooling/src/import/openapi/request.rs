//! An operation's arguments, and the route that sends them, while they are gathered.

use interlock_contract::HttpRoute;
use interlock_json::{Json, Object};

use super::document::Document;
use super::schema::Converter;

pub(super) struct Request<'a> {
    pub document: &'a Document,
    pub converter: Converter<'a>,
    pub path: String,
    pub properties: Object,
    pub required: Vec<String>,
    /// Further keywords of the input's root.
    pub rules: Object,
    pub headers: Object,
    pub query: Vec<String>,
    pub styles: Object,
    /// As a route names its format.
    pub body: Option<&'static str>,
    pub body_from: Option<String>,
    pub is_body_optional: bool,
    /// The header that the backend deduplicates by.
    pub key_header: Option<String>,
    pub remarks: Vec<String>,
}

impl<'a> Request<'a> {
    pub fn new(document: &'a Document, path: &str) -> Self {
        Request {
            document,
            converter: Converter::new(document),
            // Some documents tell operations on one path apart by a fragment.
            path: path.split('#').next().unwrap_or_default().into(),
            properties: Object::default(),
            required: Vec::new(),
            rules: Object::default(),
            headers: Object::default(),
            query: Vec::new(),
            styles: Object::default(),
            body: None,
            body_from: None,
            is_body_optional: false,
            key_header: None,
            remarks: Vec::new(),
        }
    }

    /// Gives the name that the argument gets.
    pub fn add_argument(&mut self, wanted: &str, schema: Object, is_required: bool) -> String {
        let mut name = wanted.to_owned();
        let mut number = 1;
        while self.properties.get(&name).is_some() {
            number += 1;
            name = format!("{wanted}_{number}");
        }
        self.properties.insert(&name, schema);
        if is_required {
            self.required.push(name.clone());
        }
        name
    }

    /// The tool's input schema. Fails if it refers to one that cannot be had.
    pub fn input(&mut self) -> Result<Json, String> {
        let mut input = Object::default().with("type", "object");
        if !self.required.is_empty() {
            input.insert("required", self.required.clone());
        }
        input.insert("properties", self.properties.clone());
        for (keyword, rule) in self.rules.members() {
            input.insert(keyword, rule.clone());
        }
        let definitions = self.converter.definitions()?;
        if !definitions.is_empty() {
            input.insert("$defs", definitions);
        }
        Ok(input.into())
    }

    /// The short form, where that says it all.
    pub fn route(&self, method: &str) -> Json {
        let short = Object::default()
            .with("method", method)
            .with("path", self.path.as_str());
        let mut route = short.clone();
        if !self.headers.is_empty() {
            route.insert("headers", self.headers.clone());
        }
        if self.body.is_some() && self.body_from.is_none() && !self.query.is_empty() {
            route.insert("query", self.query.clone());
        }
        let usual_body = HttpRoute::usually_has_body(method).then_some("json");
        if self.body != usual_body {
            route.insert("body", self.body.unwrap_or("none"));
        }
        if let Some(argument) = &self.body_from {
            route.insert("body_from", argument.as_str());
        }
        if self.is_body_optional {
            route.insert("body_optional", true);
        }
        if !self.styles.is_empty() {
            route.insert("styles", self.styles.clone());
        }
        if route == short {
            return format!("{method} {}", self.path).into();
        }
        route.into()
    }
}
