//! What has changed between two catalogs: whether a caller could notice it to its cost, and whether
//! a rule may have become weaker.

mod agents;
mod bounds;
mod change;
mod document;
mod listed;
mod old;
mod rule_record;
mod rules;
mod subset;
mod surface;

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;
use interlock_json::{Json, Object};

pub use self::change::Change;
use self::rules::{differ, member};
pub use self::subset::narrowings;
pub use self::surface::Surfaces;
use self::surface::names;
use crate::schema::Schema;

/// A tool is followed under its old name, if a new one has that as an alias.
pub fn compare(old: &Surfaces, new: &Surfaces) -> Vec<Change> {
    let successors: HashMap<_, _> = new
        .tools
        .iter()
        .flat_map(|(name, tool)| names(name, tool).map(move |known| (known, (name, tool))))
        .collect();
    let successor = |name: &str| successors.get(name).map(|(now, _)| now.as_str());
    let mut changes = Vec::new();
    for (name, before) in &old.tools {
        let Some((new_name, after)) = successors.get(name.as_str()) else {
            let message = "It was removed, or renamed without an alias.";
            changes.push(Change::of(name, "tool_removed", message).breaking_if(true));
            continue;
        };
        if *new_name != name {
            let message = format!("It is now {new_name}, and can still be called by its old name.");
            changes.push(Change::of(name, "renamed", message));
        }
        for alias in names(name, before).filter(|alias| successor(alias) != Some(new_name)) {
            let message = format!("It can no longer be called as {alias}.");
            changes.push(Change::of(name, "alias_removed", message).breaking_if(true));
        }
        changes.extend(compare_tool(name, before, after));
    }
    let followed: HashSet<_> = old
        .tools
        .keys()
        .filter_map(|name| successor(name))
        .collect();
    let is_new = |name: &str| !followed.contains(name);
    for (name, tool) in new.tools.iter().filter(|(name, _)| is_new(name)) {
        let is_write = tool.text("effect") == Some("write");
        changes.push(Change::of(name, "tool_added", "It is new.").loosening_if(is_write));
    }
    if let (Some(before), Some(after)) = (&old.agents, &new.agents) {
        changes.extend(agents::compare(before, after, successor, is_new));
    }
    let tags_count = LazyCell::new(|| has_rule_on_tags(new));
    for change in &mut changes {
        change.loosens |= change.kind == "tags_changed" && *tags_count;
    }
    changes
}

/// A tool that gains a tag may come to meet such a rule in another's place.
fn has_rule_on_tags(surfaces: &Surfaces) -> bool {
    let of_tools = surfaces.tools.values().flat_map(|tool| {
        ["checks", "approval", "spends"].map(|key| member(member(tool, "rules"), key))
    });
    let agents = surfaces.agents.iter().flat_map(|agents| agents.values());
    let of_agents = agents.map(|agent| member(agent, "outcomes"));
    of_tools
        .chain(of_agents)
        .any(|rules| rules.canonical().contains("tags"))
}

/// What became of one tool of an MCP server, as `wrap` would hold calls to it. `None` is a tool that is gone.
pub fn drift(name: &str, pinned: &Json, current: Option<&Json>) -> Vec<Change> {
    let side = |definition: Option<&Json>| Surfaces {
        tools: definition
            .map(|definition| (name.to_owned(), surface::of_definition(definition, true)))
            .into_iter()
            .collect(),
        agents: None,
    };
    let mut changes = compare(&side(Some(pinned)), &side(current));
    // What a call does is at stake, and not what its result looks like: the contract says that.
    for change in &mut changes {
        change.breaking = change.is_forbidden();
    }
    changes
}

fn compare_tool(name: &str, old: &Json, new: &Json) -> Vec<Change> {
    let differs = |key: &str| differ(member(old, key), member(new, key));
    let is_write = new.text("effect") == Some("write");
    let mut changes = Vec::new();
    if differs("effect") {
        let change = if is_write {
            Change::of(name, "became_write", "It was a read, and is now a write.")
        } else {
            Change::of(name, "became_read", "It was a write, and is now a read.")
        };
        changes.push(change.breaking_if(is_write).loosening_if(true));
    }
    if differs("input") {
        changes.extend(input_changes(
            name,
            member(old, "input"),
            member(new, "input"),
        ));
    }
    if differs("output") {
        let (breaking, message) = output_change(old.get("output"), new.get("output"));
        // A read's result that breaks its schema is refused, also as a fact.
        let change = Change::of(name, "output_changed", message).breaking_if(breaking);
        changes.push(change.loosening_if(breaking && !is_write));
    }
    if differs("description") {
        changes.push(Change::of(
            name,
            "description_changed",
            "Its description has changed.",
        ));
    }
    // A saved tool list says nothing of the rest.
    if old.get("safe_in").is_some() && new.get("safe_in").is_some() {
        changes.extend(rules::compare(name, old, new));
        return changes;
    }
    let repeats_safely = |tool| member(tool, "idempotency").is("idempotent");
    if repeats_safely(old) && !repeats_safely(new) && is_write {
        let message = "It no longer says that a repeat is harmless.";
        changes.push(Change::of(name, "idempotency_changed", message).breaking_if(true));
    }
    changes
}

fn input_changes(name: &str, old: &Json, new: &Json) -> Vec<Change> {
    let (old_closed, new_closed) = (Schema::closed(old), Schema::closed(new));
    let takes_more = !narrowings((new, &new_closed), (old, &old_closed)).is_empty();
    let mut narrowed =
        IndexSet::<String>::from_iter(narrowings((old, &old_closed), (new, &new_closed)));
    let lost = listed::losses(old, new);
    for at in &lost.properties {
        narrowed.insert(format!("{at} was removed, or is no longer allowed"));
    }
    let mut changes = Vec::new();
    for at in &lost.defaults {
        let message = format!("In its input, {at} no longer has the default that it had.");
        changes.push(Change::of(name, "default_changed", message).breaking_if(true));
    }
    if narrowed.is_empty() {
        let message = "Its input has changed, and takes all that it took.";
        changes.push(Change::of(name, "input_changed", message).loosening_if(takes_more));
    }
    for what in narrowed {
        let change = Change::of(name, "input_narrowed", format!("In its input, {what}."));
        changes.push(change.breaking_if(true).loosening_if(takes_more));
    }
    changes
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
