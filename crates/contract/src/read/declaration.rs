//! A tool that a program adds to a catalog. It is read as one more included file.

use std::path::PathBuf;

use interlock_json::{Json, Object, WriteJson};

use crate::fault::Fault;
use crate::source::{self, Entry, Kind, Node};

/// A contract that comes from Rust code. See [`Catalog::load_with`](crate::Catalog::load_with).
#[derive(Clone, Debug)]
pub struct Declaration {
    /// The name by which the tool is called.
    pub name: String,
    /// The tool's entry in YAML.
    pub contract: String,
    /// A schema that is derived from a type, in place of the contract's own.
    pub input: Option<Json>,
}

impl Declaration {
    pub(super) fn as_file(&self, faults: &mut Vec<Fault>) -> Result<Node, Fault> {
        let path = PathBuf::from(format!("<the contract of {}>", self.name));
        let mut tool = source::parse(&path, self.contract.clone(), faults)?;
        let at = tool.at.clone();
        let entry = |key: &str, value| Entry {
            key: key.into(),
            key_at: at.clone(),
            value,
        };
        let map = |key: &str, value| Node {
            at: at.clone(),
            kind: Kind::Map(vec![entry(key, value)]),
        };
        for key in ["run"]
            .into_iter()
            .chain(self.input.as_ref().map(|_| "input"))
        {
            let given = tool.get(key).map(|given| {
                Fault::new(
                    &given.at,
                    format!("`{key}` comes from the Rust code."),
                    "Remove it.",
                )
            });
            given.map_or(Ok(()), Err)?;
        }
        if let Some(input) = &self.input {
            let input = source::parse(
                &path,
                with_key(input.clone(), &tool)?.to_raw().into_string(),
                faults,
            )?;
            if let Kind::Map(entries) = &mut tool.kind {
                entries.push(entry("input", input));
            }
        }
        Ok(map("tools", map(&self.name, tool)))
    }
}

/// The key is the gateway's, so a function's argument type need not have it.
fn with_key(mut input: Json, tool: &Node) -> Result<Json, Fault> {
    let rules = tool.get("idempotency");
    let key = rules
        .and_then(|rules| rules.get("key"))
        .and_then(|key| Some((key.text()?, &key.at)));
    let Some((key, at)) = key else {
        return Ok(input);
    };
    if has_property(&input, key) {
        let forwarded = rules.and_then(|rules| rules.get("forward")?.get("argument")?.text());
        let cure = format!(
            "Take it out of the type, or add `forward: {{ argument: {key} }}` to get the call's id in it."
        );
        return (forwarded == Some(key)).then_some(input).ok_or_else(|| {
            Fault::new(at, format!("The key `{key}` stays with the gateway."), cure)
        });
    }
    add_key(&mut input, key);
    Ok(input)
}

pub(super) fn has_property(input: &Json, name: &str) -> bool {
    let properties = input.entries("properties");
    properties.iter().any(|(known, _)| known == name)
}

/// Has the model give a key.
pub(super) fn add_key(input: &mut Json, key: &str) {
    let mut properties: Object = input.entries("properties").iter().cloned().collect();
    let Some(root) = input.as_object_mut() else {
        return;
    };
    properties.insert(key, Object::default().with("type", "string"));
    let required = root
        .get("required")
        .and_then(Json::as_array)
        .unwrap_or_default()
        .iter()
        .cloned()
        .chain([key.into()])
        .collect();
    root.insert("properties", properties);
    root.insert("required", Json::Array(required));
}
