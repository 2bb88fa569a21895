//! What a draft leaves to a person, because it changes what is safe.

use std::collections::BTreeMap;

const LINE_WIDTH: usize = 100;

/// In the order in which they are asked: the guesses that could do harm come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Decision {
    ReadWithChangingName,
    ReadByHint,
    NoIdentity,
    KeyAlone,
    EqualCallsAreOne,
    Idempotent,
    Approval,
    Resources,
}

/// One thing to decide, and the tools that it concerns.
pub struct Question {
    /// What the draft says, and what to do if that is wrong.
    pub text: &'static str,
    /// Their names.
    pub tools: Vec<String>,
}

impl Decision {
    fn text(self) -> &'static str {
        match self {
            Decision::ReadWithChangingName => {
                "Do these change nothing? Their method says so, but not their name. A read is \
                 retried, and needs no approval."
            }
            Decision::ReadByHint => {
                "Do these change nothing? Only the server says so. A read is retried, and needs no \
                 approval."
            }
            Decision::NoIdentity => {
                "What makes two calls of these the same? Each is sent anew until `idempotency` has \
                 an `identity`, such as [order_id]."
            }
            Decision::KeyAlone => {
                "Does the backend deduplicate these by their key? A model that invents a new key \
                 acts twice until `idempotency` has an `identity`."
            }
            Decision::EqualCallsAreOne => {
                "Are equal calls of these within 24 hours one operation? The second is not sent. If \
                 it should be, change or remove `identity`."
            }
            Decision::Idempotent => {
                "Is a repeat of these harmless? Each is sent again. If it is not, replace \
                 `idempotent` with an `identity`."
            }
            Decision::Approval => {
                "Which writes may run unasked? Each waits for a person, has no rate limit, is held \
                 when its outcome is unknown, and cannot be undone."
            }
            Decision::Resources => {
                "May an agent read this server's resources? These show one as their page. List the \
                 plugin under the agent's `resources`."
            }
        }
    }
}

/// Each decision once, with the tools that have it.
pub(super) fn questions<'a>(
    tools: impl Iterator<Item = (&'a str, &'a [Decision])>,
) -> Vec<Question> {
    let mut by_decision: BTreeMap<Decision, Vec<String>> = BTreeMap::new();
    for (name, decisions) in tools {
        for decision in decisions {
            by_decision.entry(*decision).or_default().push(name.into());
        }
    }
    let question = |(decision, tools): (Decision, _)| Question {
        text: decision.text(),
        tools,
    };
    by_decision.into_iter().map(question).collect()
}

impl Question {
    /// As it stands at the end of a catalog.
    pub(super) fn as_comment(&self) -> String {
        let text = wrapped("# REVIEW:", "#", self.text);
        text + &wrapped("#  ", "#  ", &self.tools.join(", "))
    }
}

fn wrapped(first_start: &str, start: &str, text: &str) -> String {
    let mut out = String::new();
    let mut line = first_start.to_owned();
    for word in text.split(' ') {
        if line.len() + word.len() >= LINE_WIDTH && line != start {
            out += &format!("{line}\n");
            line = start.into();
        }
        line += &format!(" {word}");
    }
    format!("{out}{line}\n")
}
