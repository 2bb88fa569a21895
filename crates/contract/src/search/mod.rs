//! Finding tools by what they are for: BM25 over weighted fields.

mod meaning;
mod terms;

use std::collections::HashMap;
use std::sync::Arc;

use interlock_json::Json;

pub use self::meaning::closeness;
pub use self::terms::{Terms, words_of};
use crate::agent::Agent;
use crate::catalog::Catalog;
use crate::tool::Tool;

/// BM25's usual constants: how soon a repeated term stops counting, and how much length is held against a tool.
const SATURATION: f32 = 1.2;
const LENGTH_PENALTY: f32 = 0.75;
const NAME_WEIGHT: f32 = 2.0;
const ARGUMENT_WEIGHT: f32 = 0.5;
const LONGEST_QUERY: usize = 2000;
const DEEPEST_ARGUMENT: usize = 3;

/// One agent's tools, indexed for `search_tools`.
pub struct SearchIndex {
    tools: Vec<Arc<Tool>>,
    /// For each term, the tools that have it, each with what it adds to that tool's score.
    postings: HashMap<String, Vec<(usize, f32)>>,
}

impl Catalog {
    /// Indexes the agent's tools by their names, descriptions and arguments.
    pub fn search_index(&self, agent: &Agent) -> SearchIndex {
        SearchIndex::new(
            agent
                .tools
                .iter()
                .filter_map(|name| self.tools.get(name))
                .cloned()
                .collect(),
        )
    }
}

impl SearchIndex {
    fn new(tools: Vec<Arc<Tool>>) -> Self {
        let (mut terms, mut postings) = (
            Terms::default(),
            HashMap::<String, Vec<(usize, f32)>>::new(),
        );
        let mut lengths = vec![0.0; tools.len()];
        for (position, tool) in tools.iter().enumerate() {
            for (text, weight) in fields(tool) {
                terms.each(text, |term| {
                    lengths[position] += weight;
                    match postings.get_mut(term) {
                        Some(counts) => {
                            match counts.last_mut().filter(|(last, _)| *last == position) {
                                Some((_, count)) => *count += weight,
                                None => counts.push((position, weight)),
                            }
                        }
                        None => postings.extend([(term.into(), vec![(position, weight)])]),
                    }
                });
            }
        }
        let total = tools.len() as f32;
        let usual_length = lengths.iter().sum::<f32>() / total;
        for counts in postings.values_mut() {
            let holders = counts.len() as f32;
            let rarity = (1.0 + (total - holders + 0.5) / (holders + 0.5)).ln();
            for (position, count) in counts {
                let damping = SATURATION
                    * (1.0 - LENGTH_PENALTY + LENGTH_PENALTY * lengths[*position] / usual_length);
                *count = rarity * *count / (*count + damping);
            }
        }
        SearchIndex { tools, postings }
    }

    /// The best matches first. A tool whose very name is the query is the best.
    pub fn search(&self, query: &str, limit: usize) -> Vec<&Arc<Tool>> {
        self.best(self.scores_by_words(query), query, limit)
    }

    /// As [`SearchIndex::search`], given how near in meaning each of [`SearchIndex::texts`] is.
    pub fn search_with(&self, closeness: &[f32], query: &str, limit: usize) -> Vec<&Arc<Tool>> {
        self.best(
            meaning::fuse(&self.scores_by_words(query), closeness),
            query,
            limit,
        )
    }

    /// For each tool, the text that stands for its meaning.
    pub fn texts(&self) -> Vec<String> {
        let text = |tool: &Arc<Tool>| {
            let name = words_of(&tool.name).join(" ");
            let others = fields(tool).into_iter().skip(1).map(|(text, _)| text);
            let parts = Vec::from_iter([name.as_str()].into_iter().chain(others));
            SearchIndex::start_of(&parts.join("\n")).to_owned()
        };
        self.tools.iter().map(text).collect()
    }

    /// As much of a text as counts.
    pub fn start_of(text: &str) -> &str {
        &text[..text.floor_char_boundary(LONGEST_QUERY)]
    }

    fn scores_by_words(&self, query: &str) -> Vec<f32> {
        let (mut scores, mut asked) = (vec![0.0; self.tools.len()], Vec::new());
        Terms::default().each(SearchIndex::start_of(query), |term| {
            asked.push(term.to_owned())
        });
        asked.sort_unstable();
        asked.dedup();
        for (position, score) in asked
            .iter()
            .filter_map(|term| self.postings.get(term))
            .flatten()
        {
            scores[*position] += score;
        }
        scores
    }

    fn best(&self, mut scores: Vec<f32>, query: &str, limit: usize) -> Vec<&Arc<Tool>> {
        let named = self.tools.iter().position(|tool| tool.name == query.trim());
        named
            .into_iter()
            .for_each(|position| scores[position] = f32::INFINITY);
        let mut found: Vec<_> = (0..scores.len())
            .filter(|position| scores[*position] > 0.0)
            .collect();
        let better = |a: &usize, b: &usize| scores[*b].total_cmp(&scores[*a]).then(a.cmp(b));
        if found.len() > limit {
            found.select_nth_unstable_by(limit, better);
            found.truncate(limit);
        }
        found.sort_unstable_by(better);
        found
            .into_iter()
            .map(|position| &self.tools[position])
            .collect()
    }
}

/// What a tool is not for is left out: it would attract the very queries that it warns against.
fn fields(tool: &Tool) -> Vec<(&str, f32)> {
    let description = &tool.description;
    let warning = ["WHEN NOT TO USE", "DO NOT USE FOR"]
        .iter()
        .filter_map(|heading| description.summary.find(heading))
        .min();
    let summary = &description.summary[..warning.unwrap_or(description.summary.len())];
    let mut fields = vec![(tool.name.as_str(), NAME_WEIGHT), (summary, 1.0)];
    fields.extend(
        tool.title
            .iter()
            .chain(&description.when_to_use)
            .map(|text| (text.as_str(), 1.0)),
    );
    add_arguments(tool.input.json(), 0, &mut fields);
    fields
}

fn add_arguments<'a>(schema: &'a Json, depth: usize, fields: &mut Vec<(&'a str, f32)>) {
    let properties = schema
        .get("items")
        .unwrap_or(schema)
        .get("properties")
        .and_then(Json::as_object);
    for (name, property) in properties
        .filter(|_| depth < DEEPEST_ARGUMENT)
        .map_or(&[][..], |all| all.members())
    {
        let choices = property
            .get("enum")
            .and_then(Json::as_array)
            .unwrap_or_default();
        let texts = property
            .get("description")
            .into_iter()
            .chain(choices)
            .filter_map(Json::as_str);
        fields.extend(
            texts
                .chain([name.as_str()])
                .map(|text| (text, ARGUMENT_WEIGHT)),
        );
        add_arguments(property, depth + 1, fields);
    }
}
