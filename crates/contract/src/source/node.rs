//! The tree of a YAML file.

use interlock_json::Json;

use crate::fault::Location;

/// One value of a YAML file.
#[derive(Clone, Debug)]
pub struct Node {
    /// Where it is written.
    pub at: Location,
    /// What it holds.
    pub kind: Kind,
}

/// The three shapes of a YAML value.
#[derive(Clone, Debug)]
pub enum Kind {
    /// A single value.
    Scalar {
        /// What was written, for settings that want `1.10` as text.
        text: String,
        /// What it means: null, a boolean, a number or a string.
        value: Json,
    },
    /// A sequence.
    List(Vec<Node>),
    /// A mapping, in the order in which it was written.
    Map(Vec<Entry>),
}

/// One key of a map, with its value.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The key, as text.
    pub key: String,
    /// Where the key is written.
    pub key_at: Location,
    /// What stands under it.
    pub value: Node,
}

impl Node {
    /// A value that comes from no YAML. All of it stands at `at`.
    pub fn of_json(value: &Json, at: &Location) -> Node {
        let entry = |(key, value): &(String, Json)| Entry {
            key: key.clone(),
            key_at: at.clone(),
            value: Node::of_json(value, at),
        };
        let kind = match value {
            Json::Object(object) => Kind::Map(object.members().iter().map(entry).collect()),
            Json::Array(items) => {
                Kind::List(items.iter().map(|item| Node::of_json(item, at)).collect())
            }
            scalar => Kind::Scalar {
                text: scalar.to_plain_text().into(),
                value: scalar.clone(),
            },
        };
        let at = at.clone();
        Node { at, kind }
    }

    /// The value, without its locations.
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

    /// A map's value by its key, or a list's item by its index.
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

    /// The text of a scalar that is not null.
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
