//! A contract's `output.omit`: the parts of a result that a model never gets.

use interlock_json::Json;
use serde::{Deserialize, Serialize};

const ANY: &str = "*";

/// Paths such as `passengers.*.passport`. A step that names no index goes on in each item of a list.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Omit(pub Vec<String>);

impl Omit {
    /// Whether there is nothing to leave out.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds the paths of `other` that it lacks.
    pub fn add(&mut self, other: &Omit) {
        for path in &other.0 {
            if !self.0.contains(path) {
                self.0.push(path.clone());
            }
        }
    }

    /// The same paths, for a value that stands under this name.
    #[must_use]
    pub fn below(&self, name: &str) -> Omit {
        Omit(self.0.iter().map(|path| format!("{name}.{path}")).collect())
    }

    /// Removes every part of `value` that a path leads to.
    pub fn apply(&self, value: &mut Json) {
        for path in &self.0 {
            remove(value, &Vec::from_iter(path.split('.')));
        }
    }

    /// Whether the part at `steps` is removed, or lies inside one that is.
    pub(crate) fn hides(&self, steps: &[String]) -> bool {
        let mut paths = self.0.iter();
        paths.any(|path| leads_to(&Vec::from_iter(path.split('.')), steps))
    }
}

fn is_index(step: &str) -> bool {
    step.parse::<usize>().is_ok()
}

fn remove(value: &mut Json, path: &[&str]) {
    let [step, rest @ ..] = path else {
        return;
    };
    match value {
        Json::Object(object) if rest.is_empty() => {
            object.retain(|name, _| *step != ANY && name != *step);
        }
        Json::Object(object) if *step == ANY => {
            object.values_mut().for_each(|member| remove(member, rest));
        }
        Json::Object(object) => {
            if let Some(member) = object.get_mut(step) {
                remove(member, rest);
            }
        }
        Json::Array(items) if *step == ANY || is_index(step) => {
            let chosen = |index: usize| *step == ANY || step.parse() == Ok(index);
            for (index, item) in items.iter_mut().enumerate() {
                match rest {
                    _ if !chosen(index) => {}
                    // The other items keep their places, for the other paths.
                    [] => *item = Json::Null,
                    _ => remove(item, rest),
                }
            }
        }
        Json::Array(items) => items.iter_mut().for_each(|item| remove(item, path)),
        _ => {}
    }
}

fn leads_to(path: &[&str], steps: &[String]) -> bool {
    match (path, steps) {
        ([], _) => true,
        (_, []) => false,
        ([wanted, rest @ ..], [step, others @ ..]) if *wanted == ANY || wanted == step => {
            leads_to(rest, others)
        }
        ([wanted, ..], [step, others @ ..]) => {
            is_index(step) && !is_index(wanted) && leads_to(path, others)
        }
    }
}

#[cfg(test)]
mod tests {
    use interlock_json::{WriteJson, parse};

    use super::*;

    #[test]
    fn paths_go_through_lists_and_maps() {
        let whole = r#"{"a":[{"b":1,"c":2.50},{"b":3}],"d":{"x":{"b":4},"y":5}}"#;
        for (path, left) in [
            ("a.*.b", r#"{"a":[{"c":2.50},{}],"d":{"x":{"b":4},"y":5}}"#),
            ("a.b", r#"{"a":[{"c":2.50},{}],"d":{"x":{"b":4},"y":5}}"#),
            ("a.0", r#"{"a":[null,{"b":3}],"d":{"x":{"b":4},"y":5}}"#),
            (
                "d.*.b",
                r#"{"a":[{"b":1,"c":2.50},{"b":3}],"d":{"x":{},"y":5}}"#,
            ),
            ("*", "{}"),
            ("d.y.z", whole),
        ] {
            let mut value = parse(whole, 9).unwrap();
            Omit(vec![path.into()]).apply(&mut value);
            assert_eq!(value.to_raw().as_str(), left, "{path}");
        }
    }
}
