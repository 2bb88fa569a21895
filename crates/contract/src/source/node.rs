//! The tree of a YAML file.

use interlock_json::Json;

use crate::fault::Location;

#[derive(Clone, Debug)]
pub struct Node {
    pub at: Location,
    pub kind: Kind,
}

#[derive(Clone, Debug)]
pub enum Kind {
    /// `text` is what was written, for settings that want `1.10` as text.
    Scalar {
        text: String,
        value: Json,
    },
    List(Vec<Node>),
    Map(Vec<Entry>),
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: String,
    pub key_at: Location,
    pub value: Node,
}

impl Node {
    pub fn to_json(&self) -> Json {
        match &self.kind {
            Kind::Scalar { value, .. } => value.clone(),
            Kind::List(items) => Json::Array(items.iter().map(Node::to_json).collect()),
            Kind::Map(entries) => Json::Object(
                entries
                    .iter()
                    .map(|entry| (entry.key.clone(), entry.value.to_json()))
                    .collect(),
            ),
        }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        match &self.kind {
            Kind::Map(entries) => entries
                .iter()
                .find(|entry| entry.key == key)
                .map(|entry| &entry.value),
            Kind::List(items) => items.get(key.parse::<usize>().ok()?),
            Kind::Scalar { .. } => None,
        }
    }

    pub fn text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Scalar { text, value } if *value != Json::Null => Some(text),
            _ => None,
        }
    }

    /// The deepest node that lies on the way to a JSON pointer.
    pub fn nearest_to(&self, pointer: &str) -> &Node {
        let mut tokens = pointer
            .split('/')
            .skip(1)
            .map(|token| token.replace("~1", "/").replace("~0", "~"));
        tokens
            .try_fold(self, |node, token| node.get(&token).ok_or(node))
            .unwrap_or_else(|last| last)
    }
}
