//! What one server or API yields: a plugin, and its tools.

use std::collections::HashSet;

use interlock_contract::BuiltIn;
use interlock_json::Json;

use super::draft::Draft;
use super::names::legal_name;

/// One plugin, and its tools.
pub struct Source {
    /// The name of the plugin that runs its tools.
    pub(super) plugin: String,
    /// That plugin's entry in the catalog.
    pub(super) settings: Json,
    /// What a person should check about the settings.
    pub(super) review: String,
    pub(super) drafts: Vec<Draft>,
    /// What could not be drafted.
    pub left_out: Vec<LeftOut>,
    taken_names: HashSet<String>,
}

/// A tool or an operation that no contract can express.
pub struct LeftOut {
    /// As its source calls it.
    pub name: String,
    /// A clause.
    pub reason: String,
    pub(super) labels: Vec<String>,
}

impl Source {
    pub(super) fn new(plugin: String, settings: Json, review: String) -> Self {
        Source {
            plugin,
            settings,
            review,
            drafts: Vec::new(),
            left_out: Vec::new(),
            taken_names: BuiltIn::ALL.iter().map(|tool| tool.name().into()).collect(),
        }
    }

    /// Keeps what a glob matches. Fails with one that matches nothing.
    pub fn select(&mut self, globs: &[String]) -> Result<(), String> {
        if globs.is_empty() {
            return Ok(());
        }
        let mut unmatched: Vec<&String> = globs.iter().collect();
        let mut is_selected = |name: &String, labels: &[String]| {
            let is_match = |glob: &String| {
                labels
                    .iter()
                    .chain([name])
                    .any(|label| matches(glob, label))
            };
            unmatched.retain(|glob| !is_match(glob));
            globs.iter().any(is_match)
        };
        self.drafts
            .retain(|draft| is_selected(&draft.name, &draft.labels));
        self.left_out
            .retain(|one| is_selected(&one.name, &one.labels));
        unmatched
            .first()
            .map_or(Ok(()), |glob| Err(glob.to_string()))
    }

    /// Gives the draft a name that a catalog takes, and that no other has.
    pub(super) fn add(&mut self, mut draft: Draft) {
        let legal = legal_name(&draft.name);
        let own_name = std::mem::replace(&mut draft.name, legal.clone());
        draft.labels.push(own_name);
        let mut number = 1;
        while !self.taken_names.insert(draft.name.clone()) {
            number += 1;
            draft.name = format!("{legal}_{number}");
        }
        self.drafts.push(draft);
    }
}

fn matches(glob: &str, label: &str) -> bool {
    label == glob || glob::Pattern::new(glob).is_ok_and(|glob| glob.matches(label))
}
