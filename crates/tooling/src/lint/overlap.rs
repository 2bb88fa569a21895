//! Finding tools that are described alike, without comparing every pair.

use std::collections::{BTreeSet, HashMap};

use interlock_contract::{Terms, Tool};

/// The share of two descriptions' terms that both have.
const OVERLAP: f64 = 0.7;
/// A tool is compared with this many others for each of its rare terms.
const MOST_COMPARED: usize = 16;

/// Each tool that has a twin, with one of those.
pub(super) fn overlapping<'a>(tools: &[&'a Tool]) -> Vec<(&'a Tool, &'a Tool)> {
    let mut stemmer = Terms::default();
    let terms: Vec<_> = tools
        .iter()
        .map(|tool| terms_of(tool, &mut stemmer))
        .collect();
    let mut holders: HashMap<&str, Vec<usize>> = HashMap::new();
    for (position, own) in terms.iter().enumerate() {
        for term in own {
            holders.entry(term).or_default().push(position);
        }
    }

    let mut pairs = Vec::new();
    for (position, own) in terms.iter().enumerate() {
        let mut by_rarity: Vec<_> = own.iter().map(|term| &holders[term.as_str()]).collect();
        by_rarity.sort_by_key(|holders| holders.len());
        // A twin lacks less than this many of the terms, so it has one of any that many.
        by_rarity.truncate(own.len() - (OVERLAP * own.len() as f64) as usize);
        let mut candidates = by_rarity
            .iter()
            .flat_map(|holders| holders.iter().take(MOST_COMPARED));
        let twin = candidates.find(|other| **other != position && overlaps(own, &terms[**other]));
        pairs.extend(twin.map(|twin| (tools[position], tools[*twin])));
    }
    pairs
}

fn overlaps(one: &BTreeSet<String>, other: &BTreeSet<String>) -> bool {
    let shared = one.intersection(other).count();
    shared as f64 > OVERLAP * (one.len() + other.len() - shared) as f64
}

fn terms_of(tool: &Tool, stemmer: &mut Terms) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for text in [&tool.description.summary]
        .into_iter()
        .chain(&tool.description.when_to_use)
    {
        stemmer.each(text, |term| found.extend([term.to_owned()]));
    }
    found
}
