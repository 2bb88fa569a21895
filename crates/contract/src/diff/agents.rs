//! How the agents have changed: which tools each has, and how its runs are judged.

use indexmap::IndexMap;
use interlock_json::Json;

use super::change::Change;
use super::rules::{Test, differ, is_at_most, member, never, only_loses, sentence};

const TOPICS: [(&str, Test); 5] = [
    ("max_calls", is_at_most),
    ("outcomes", only_loses),
    ("pattern", never),
    ("resources", only_loses),
    ("prompts", only_loses),
];

type Agents = IndexMap<String, Json>;

/// `successor` gives the present name of an old tool, and `is_new` says whether a tool was not there.
pub(super) fn compare<'a>(
    old: &'a Agents,
    new: &Agents,
    successor: impl Fn(&'a str) -> Option<&'a str>,
    is_new: impl Fn(&str) -> bool,
) -> Vec<Change> {
    let mut changes = Vec::new();
    let mut note = |agent: &str, change: Change| {
        changes.push(Change {
            agent: Some(agent.into()),
            ..change
        });
    };
    for agent in old.keys().filter(|agent| !new.contains_key(*agent)) {
        let message = format!("The agent {agent} was removed.");
        note(agent, Change::of("", "agent_removed", message));
    }
    for (agent, after) in new {
        let Some(before) = old.get(agent) else {
            let message = format!(
                "The agent {agent} is new, with {}.",
                member(after, "tools").to_plain_text()
            );
            note(
                agent,
                Change::of("", "agent_added", message).loosening_if(true),
            );
            continue;
        };
        let had: indexmap::IndexSet<_> = tools(before).filter_map(&successor).collect();
        let has: indexmap::IndexSet<_> = tools(after).collect();
        // The agent of a catalog that declares none has each new tool unasked.
        let comes_unasked =
            |tool| before.is("is_implicit") && after.is("is_implicit") && is_new(tool);
        for tool in has
            .iter()
            .filter(|tool| !had.contains(*tool) && !comes_unasked(tool))
        {
            let message = format!("The agent {agent} now has it.");
            note(
                agent,
                Change::of(tool, "agent_gained_tool", message).loosening_if(true),
            );
        }
        for tool in had.iter().filter(|tool| !has.contains(*tool)) {
            let message = format!("The agent {agent} no longer has it.");
            note(agent, Change::of(tool, "agent_lost_tool", message));
        }
        for (key, is_no_weaker) in TOPICS {
            let (was, is) = (member(before, key), member(after, key));
            if differ(was, is) {
                let message = format!("The agent {agent} has changed. {}", sentence(key, was, is));
                note(
                    agent,
                    Change::of("", "agent_changed", message).loosening_if(!is_no_weaker(was, is)),
                );
            }
        }
    }
    changes
}

fn tools(agent: &Json) -> impl Iterator<Item = &str> {
    agent.list("tools").iter().filter_map(Json::as_str)
}
