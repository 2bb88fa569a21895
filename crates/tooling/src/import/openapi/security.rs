//! An API's security schemes, as headers that read the environment.

use interlock_json::{Json, Object};

use super::reference::resolved;
use crate::import::names::variable_name;

#[derive(Default)]
pub(super) struct Credentials {
    pub headers: Object,
    /// To be appended to the base URL.
    pub query: String,
    /// The parameters that these stand for, in lower case.
    pub names: Vec<String>,
    pub notes: Vec<String>,
}

/// Of each operation's alternatives, one that is in use already, or else the simplest to set.
pub(super) fn of<'a>(
    document: &'a Json,
    operations: impl Iterator<Item = &'a Json>,
    plugin: &str,
) -> Credentials {
    let scheme = |name: &str| {
        document
            .pointer("/components/securitySchemes")?
            .get(name)
            .map(|scheme| resolved(document, scheme))
    };
    let is_basic = |scheme: &Json| {
        scheme
            .text("scheme")
            .is_some_and(|kind| kind.eq_ignore_ascii_case("basic"))
    };
    let mut chosen: Vec<&str> = Vec::new();
    for operation in operations {
        let alternatives = operation
            .get("security")
            .or(document.get("security"))
            .and_then(Json::as_array)
            .unwrap_or_default();
        let cost = |name: &str| match scheme(name) {
            _ if chosen.contains(&name) => 0,
            Some(scheme) if scheme.text("in") == Some("header") => 1,
            Some(scheme) if !is_basic(scheme) && scheme.text("type") != Some("mutualTLS") => 2,
            _ => 3,
        };
        let best = alternatives
            .iter()
            .filter_map(Json::as_object)
            .filter(|all| !all.is_empty())
            .min_by_key(|all| all.names().map(cost).sum::<u32>());
        let new: Vec<_> = best
            .into_iter()
            .flat_map(Object::names)
            .filter(|name| !chosen.contains(name))
            .collect();
        chosen.extend(new);
    }
    let mut credentials = Credentials::default();
    for (name, scheme) in chosen
        .into_iter()
        .filter_map(|name| Some((name, scheme(name)?)))
    {
        let (variable, key) = (
            variable_name(plugin, name),
            scheme.text("name").unwrap_or_default(),
        );
        let (header, value) = match (scheme.text("type"), scheme.text("in")) {
            (Some("apiKey"), Some("query")) => {
                credentials.query += &format!(
                    "{}{key}=${{{variable}}}",
                    if credentials.query.is_empty() {
                        '?'
                    } else {
                        '&'
                    }
                );
                credentials.names.push(key.to_lowercase());
                continue;
            }
            (Some("apiKey"), Some("cookie")) => ("Cookie", format!("{key}=${{{variable}}}")),
            (Some("apiKey"), _) => (key, format!("${{{variable}}}")),
            (Some("mutualTLS"), _) => {
                credentials
                    .notes
                    .push("client certificates cannot be sent".into());
                continue;
            }
            _ if is_basic(scheme) => {
                credentials
                    .notes
                    .push(format!("{variable} is USER:PASSWORD in base64"));
                ("Authorization", format!("Basic ${{{variable}}}"))
            }
            _ => ("Authorization", format!("Bearer ${{{variable}}}")),
        };
        if credentials.names.contains(&header.to_lowercase()) {
            credentials
                .notes
                .push(format!("some operations want {name} in {header} instead"));
        } else {
            credentials.names.push(header.to_lowercase());
            credentials.headers.insert(header, value);
        }
    }
    credentials
}
