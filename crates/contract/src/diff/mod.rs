//! What has changed between two sets of tools, and whether a caller could notice it to its cost.

mod bounds;
mod document;
mod listed;
mod old;
mod subset;
mod surface;

use std::collections::HashMap;

use interlock_json::{Json, Object};

pub use self::subset::narrowings;
pub use self::surface::Surfaces;
use self::surface::names;
use crate::schema::Schema;

/// One difference in one tool.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// The tool's old name, or its only one.
    pub tool: String,
    /// A fixed code, such as `input_narrowed`.
    pub kind: &'static str,
    /// Whether a caller that relied on the old tool could be hurt.
    pub breaking: bool,
    /// What changed, as a sentence about the tool.
    pub message: String,
}

impl Change {
    /// Whether the evolution rule forbids it. Other breaking changes are mostly a contract made safer.
    pub fn is_forbidden(&self) -> bool {
        matches!(
            self.kind,
            "tool_removed" | "alias_removed" | "input_narrowed" | "became_write" | "name_reused"
        )
    }
}

/// A tool is followed under its old name, if a new one has that as an alias.
pub fn compare(old: &Surfaces, new: &Surfaces) -> Vec<Change> {
    let successors: HashMap<_, _> = new
        .0
        .iter()
        .flat_map(|(name, tool)| names(name, tool).map(move |known| (known, (name, tool))))
        .collect();
    let mut changes = Vec::new();
    for (name, before) in &old.0 {
        let mut note = |kind, breaking, message: String| {
            changes.push(Change {
                tool: name.clone(),
                kind,
                breaking,
                message,
            })
        };
        let Some((new_name, after)) = successors.get(name.as_str()) else {
            note(
                "tool_removed",
                true,
                "It was removed, or renamed without an alias.".into(),
            );
            continue;
        };
        if *new_name != name {
            note(
                "renamed",
                false,
                format!("It is now {new_name}, and can still be called by its old name."),
            );
        }
        for alias in names(name, before)
            .filter(|alias| successors.get(alias).is_none_or(|(now, _)| now != new_name))
        {
            note(
                "alias_removed",
                true,
                format!("It can no longer be called as {alias}."),
            );
        }
        compare_tool(before, after, &mut note);
    }
    let followed: std::collections::HashSet<_> = old
        .0
        .keys()
        .filter_map(|name| Some(successors.get(name.as_str())?.0))
        .collect();
    let added = new.0.keys().filter(|name| !followed.contains(name));
    changes.extend(added.map(|name| Change {
        tool: name.clone(),
        kind: "tool_added",
        breaking: false,
        message: "It is new.".into(),
    }));
    changes
}

/// What became of one tool of an MCP server, as `wrap` would hold calls to it. `None` is a tool that is gone.
pub fn drift(name: &str, pinned: &Json, current: Option<&Json>) -> Vec<Change> {
    let side = |definition: &Json| (name.to_owned(), surface::of_definition(definition, true));
    let mut changes = compare(
        &Surfaces([side(pinned)].into()),
        &Surfaces(current.map(side).into_iter().collect()),
    );
    // What a call does is at stake, and not what its result looks like: the contract says that.
    changes
        .iter_mut()
        .for_each(|change| change.breaking = change.is_forbidden());
    changes
}

fn compare_tool(old: &Json, new: &Json, note: &mut impl FnMut(&'static str, bool, String)) {
    let differs =
        |key: &str| old.get(key).map(Json::canonical) != new.get(key).map(Json::canonical);
    match (differs("effect"), new.text("effect")) {
        (true, Some("write")) => note(
            "became_write",
            true,
            "It was a read, and is now a write.".into(),
        ),
        (true, _) => note(
            "became_read",
            false,
            "It was a write, and is now a read.".into(),
        ),
        _ => {}
    }
    if let (true, Some(before), Some(after)) =
        (differs("input"), old.get("input"), new.get("input"))
    {
        let mut narrowed = indexmap::IndexSet::<String>::from_iter(narrowings(
            (before, &Schema::closed(before)),
            (after, &Schema::closed(after)),
        ));
        let lost = listed::losses(before, after);
        narrowed.extend(
            lost.properties
                .iter()
                .map(|at| format!("{at} was removed, or is no longer allowed")),
        );
        lost.defaults.iter().for_each(|at| {
            note(
                "default_changed",
                true,
                format!("In its input, {at} no longer has the default that it had."),
            )
        });
        if narrowed.is_empty() {
            note(
                "input_changed",
                false,
                "Its input has changed, and takes all that it took.".into(),
            );
        }
        narrowed
            .into_iter()
            .for_each(|what| note("input_narrowed", true, format!("In its input, {what}.")));
    }
    if differs("output") {
        let (breaking, message) = output_change(old.get("output"), new.get("output"));
        note("output_changed", breaking, message);
    }
    if differs("description") {
        note(
            "description_changed",
            false,
            "Its description has changed.".into(),
        );
    }
    let repeats_safely = |tool: &Json| {
        tool.get("idempotency")
            .is_some_and(|rules| rules.is("idempotent"))
    };
    // A saved tool list says nothing of the rest.
    if old.get("safe_in").is_none() || new.get("safe_in").is_none() {
        if repeats_safely(old) && !repeats_safely(new) && new.text("effect") == Some("write") {
            note(
                "idempotency_changed",
                true,
                "It no longer says that a repeat is harmless.".into(),
            );
        }
        return;
    }
    let shown = |tool: &Json, key| {
        tool.get(key).map_or("none".into(), |value| {
            interlock_json::clip(&value.to_plain_text(), 200).into_owned()
        })
    };
    let adds = |key| {
        new.list(key)
            .iter()
            .any(|item| !old.list(key).contains(item))
    };
    let loses = |key| {
        old.list(key)
            .iter()
            .any(|item| !new.list(key).contains(item))
    };
    let but_idempotent = |tool: &Json| {
        let mut rules = tool
            .get("idempotency")
            .and_then(Json::as_object)
            .cloned()
            .unwrap_or_default();
        rules.remove("idempotent");
        rules
    };
    let operations = [
        // Callers must learn to wait for a new gate, and operators count on an old one.
        ("approval", "approval_changed", true),
        (
            "idempotency",
            "idempotency_changed",
            but_idempotent(old) != but_idempotent(new) || repeats_safely(old),
        ),
        ("safe_in", "patterns_changed", loses("safe_in")),
        ("checks", "checks_changed", adds("checks")),
        ("coerce", "coercions_changed", loses("coerce")),
        ("rate_limit", "rate_limit_changed", adds("rate_limit")),
        (
            "rollback",
            "rollback_changed",
            new.get("rollback").is_none(),
        ),
        ("on_unknown", "on_unknown_changed", false),
        ("deprecated", "deprecation_changed", false),
    ];
    for (key, kind, breaking) in operations.into_iter().filter(|(key, ..)| differs(key)) {
        note(
            kind,
            breaking,
            format!(
                "Its {key} was {}, and is now {}.",
                shown(old, key),
                shown(new, key)
            ),
        );
    }
}

/// A result may only become more certain.
fn output_change(old: Option<&Json>, new: Option<&Json>) -> (bool, String) {
    let anything = Json::from(Object::default());
    let (old, new) = (old.unwrap_or(&anything), new.unwrap_or(&anything));
    match (
        listed::losses(old, new).properties.first(),
        narrowings((new, new), (old, old)).first(),
    ) {
        (Some(at), _) => (true, format!("Its result no longer has {at}.")),
        (None, Some(what)) => {
            let place = what
                .split(' ')
                .next()
                .filter(|place| place.starts_with('/'))
                .map(|place| format!(", at {place}"));
            (
                true,
                format!(
                    "It may give a result that its old output schema ruled out{}.",
                    place.unwrap_or_default()
                ),
            )
        }
        (None, None) => (
            false,
            "Its output schema has changed, and promises all that it did.".into(),
        ),
    }
}
