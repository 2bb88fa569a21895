//! An API's security schemes, as headers that read the environment.

use interlock_json::{Json, Object};

use super::document::Document;
use super::operation::{Operation, is_required_header};
use crate::import::names::variable_name;

#[derive(Default)]
pub(super) struct Credentials {
    pub headers: Object,
    /// To be appended to the base URL.
    pub query: String,
    pub notes: Vec<String>,
    /// The place and the name of each parameter that these stand for.
    parameters: Vec<(&'static str, String)>,
}

impl Credentials {
    pub fn of(document: &Document, operations: &[Operation], plugin: &str) -> Self {
        let mut credentials = Credentials::default();
        for name in schemes_in_use(document, operations) {
            if let Some(scheme) = scheme(document, name) {
                credentials.add(name, scheme, &variable_name(plugin, name));
            }
        }
        // Some documents say only with a parameter that they need a credential.
        let is_authorization = |parameter| is_required_header(parameter, "authorization");
        let mut parameters = operations
            .iter()
            .flat_map(|operation| &operation.parameters);
        if parameters.any(is_authorization) && !credentials.fill("header", "Authorization") {
            let value = format!("${{{}}}", variable_name(plugin, "authorization"));
            credentials.add_header("Authorization", "Authorization", value);
        }
        credentials
    }

    /// Whether one of them is sent as this parameter.
    pub fn fill(&self, place: &str, name: &str) -> bool {
        self.parameters.iter().any(|(own_place, own_name)| {
            let is_same_header = place == "header" && own_name.eq_ignore_ascii_case(name);
            *own_place == place && (own_name == name || is_same_header)
        })
    }

    fn add(&mut self, name: &str, scheme: &Json, variable: &str) {
        let key = scheme.text("name").unwrap_or_default();
        let secret = format!("${{{variable}}}");
        match (scheme.text("type"), scheme.text("in")) {
            (Some("apiKey"), Some("query")) if self.fill("query", key) => {}
            (Some("apiKey"), Some("query")) => {
                self.query
                    .push(if self.query.is_empty() { '?' } else { '&' });
                self.query += &format!("{key}={secret}");
                self.parameters.push(("query", key.into()));
                self.notes
                    .push(format!("{variable} stands in a URL, so percent-encode it"));
            }
            (Some("apiKey"), Some("cookie")) => {
                let others = self.headers.get("Cookie").and_then(Json::as_str);
                let others = others
                    .map(|others| format!("{others}; "))
                    .unwrap_or_default();
                self.headers
                    .insert("Cookie", format!("{others}{key}={secret}"));
                self.parameters.push(("cookie", key.into()));
            }
            (Some("apiKey"), _) => self.add_header(name, key, secret),
            (Some("mutualTLS"), _) => self.notes.push("it needs a client certificate".into()),
            _ if scheme
                .text("scheme")
                .is_some_and(|kind| kind.eq_ignore_ascii_case("digest")) =>
            {
                self.notes
                    .push("digest authentication cannot be done".into());
            }
            _ if is_basic(scheme) => {
                self.notes
                    .push(format!("{variable} is USER:PASSWORD in base64"));
                self.add_header(name, "Authorization", format!("Basic {secret}"));
            }
            _ => self.add_header(name, "Authorization", format!("Bearer {secret}")),
        }
    }

    fn add_header(&mut self, scheme: &str, header: &str, value: String) {
        if self.fill("header", header) {
            self.notes
                .push(format!("some operations want {scheme} in {header} instead"));
        } else {
            self.parameters.push(("header", header.into()));
            self.headers.insert(header, value);
        }
    }
}

/// Of each operation's alternatives, one that is in use already, or else the simplest to set.
fn schemes_in_use<'a>(document: &'a Document, operations: &'a [Operation]) -> Vec<&'a str> {
    let mut chosen: Vec<&str> = Vec::new();
    for operation in operations {
        let own = operation.definition.get("security");
        let alternatives = own.unwrap_or(document.section("security")).as_array();
        let cost = |name: &str| match scheme(document, name) {
            _ if chosen.contains(&name) => 0,
            Some(scheme) if scheme.text("in") == Some("header") => 1,
            Some(scheme) if !is_basic(scheme) && scheme.text("type") != Some("mutualTLS") => 2,
            _ => 3,
        };
        let best = alternatives
            .unwrap_or_default()
            .iter()
            .filter_map(Json::as_object)
            .filter(|all| !all.is_empty())
            .min_by_key(|all| all.names().map(cost).sum::<u32>());
        for name in best.into_iter().flat_map(Object::names) {
            if !chosen.contains(&name) {
                chosen.push(name);
            }
        }
    }
    chosen
}

fn scheme<'a>(document: &'a Document, name: &str) -> Option<&'a Json> {
    let all = document.section("components").get("securitySchemes");
    let all = document.resolved(all.unwrap_or(document.section("securityDefinitions")));
    Some(document.resolved(all.get(name)?))
}

fn is_basic(scheme: &Json) -> bool {
    let kind = scheme.text("scheme").or(scheme.text("type"));
    kind.is_some_and(|kind| kind.eq_ignore_ascii_case("basic"))
}
