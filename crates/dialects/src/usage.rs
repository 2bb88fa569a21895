//! Whether a turn ran into its cap on output tokens. That is the last clue to a cut that a server calls clean.

use interlock_json::{Json, Members, Object};

const MOST_COUNTS: usize = 128;

/// The output tokens that a reply reports.
#[derive(Default)]
pub(crate) struct Usage {
    pub total: Option<u64>,
    /// The part of the total that was spent on reasoning, which some providers leave outside the cap.
    reasoning: Option<u64>,
    /// The provider ran a tool of its own, and the model began again after it with the whole cap.
    pub has_several_passes: bool,
    /// The tokens of the last of those passes.
    pub last_pass: Option<u64>,
    /// All of its counts, in the provider's own words.
    pub reported: Object,
}

impl Usage {
    /// Keeps the counts that a reply or an event has, wherever its provider puts them.
    pub fn note_report(&mut self, reply: &Members) {
        for (name, value) in reply.iter() {
            let report = match name {
                "usage" | "usageMetadata" | "usage_metadata" => Some(value),
                "response" | "message" | "interaction" => value.get("usage"),
                "prompt_eval_count" | "eval_count" => {
                    self.reported
                        .insert(name, value.parse().unwrap_or_default());
                    None
                }
                _ => None,
            };
            if let Some(Ok(Json::Object(counts))) = report.map(|report| report.parse()) {
                let known = counts
                    .members()
                    .iter()
                    .filter(|(_, count)| *count != Json::Null);
                for (name, count) in
                    known.take(MOST_COUNTS.saturating_sub(self.reported.members().len()))
                {
                    self.reported.insert(name, count.clone());
                }
            }
        }
    }

    /// Counts only grow, and some servers send a zero before or after the true one.
    pub fn count(&mut self, total: Option<u64>) {
        self.total = self.total.max(total);
    }

    pub fn count_reasoning(&mut self, reasoning: Option<u64>) {
        self.reasoning = self.reasoning.max(reasoning);
    }

    /// For a provider that reports the two side by side.
    pub fn count_apart(&mut self, answer: Option<u64>, reasoning: Option<u64>) {
        self.count(
            answer
                .into_iter()
                .chain(reasoning)
                .reduce(u64::saturating_add),
        );
        self.count_reasoning(reasoning);
    }

    /// A total above the cap shows that the cap did not apply to all of it.
    pub fn reaches(&self, cap: u64) -> bool {
        let Some(total) = self.total else {
            return false;
        };
        if total <= cap {
            return total == cap;
        }
        if self.has_several_passes {
            return self.last_pass.is_some_and(|tokens| tokens >= cap);
        }
        let answer = total.checked_sub(self.reasoning.unwrap_or(0));
        answer.unwrap_or(total) >= cap
    }
}
