//! One run, held against its case.

use interlock_contract::{BuiltIn, Catalog};
use interlock_engine::{Answer, code};
use interlock_tooling::scenario::{Action, Case};

const NO_TOOL: &str = "(no tool)";

/// What a model did in one run.
#[derive(Default)]
pub struct Played {
    /// The gateway's own tools do not count as a choice.
    first_tool: Option<String>,
    calls: usize,
    invalid_calls: usize,
    /// `None` if the API tells none.
    pub tokens: Option<i64>,
    /// That of an accepted final message.
    pub outcome: Option<String>,
    pub has_right_effects: bool,
}

/// A measure is `None` where the case or the run says nothing of it.
pub struct Score {
    /// In the order of [`MEASURES`].
    pub values: [Option<f64>; 6],
    /// The right first tool, and the one that was called in its place.
    pub mistake: Option<(String, String)>,
}

pub struct Measure {
    pub key: &'static str,
    pub label: &'static str,
    /// It is a share of runs, and not a number in each.
    pub is_share: bool,
}

pub const MEASURES: [Measure; 6] = [
    Measure {
        key: "first_tool",
        label: "right first tool",
        is_share: true,
    },
    Measure {
        key: "valid_arguments",
        label: "valid arguments",
        is_share: true,
    },
    Measure {
        key: "effects",
        label: "right effects",
        is_share: true,
    },
    Measure {
        key: "outcome",
        label: "right outcome",
        is_share: true,
    },
    Measure {
        key: "calls",
        label: "calls a run",
        is_share: false,
    },
    Measure {
        key: "tokens",
        label: "tokens a run",
        is_share: false,
    },
];

impl Played {
    pub fn note(&mut self, answer: &Answer) {
        self.calls += 1;
        let is_invalid = |code: &str| {
            code.starts_with("arguments_")
                || [code::IDEMPOTENCY_KEY_REQUIRED, code::UNKNOWN_TOOL].contains(&code)
        };
        self.invalid_calls += usize::from(
            answer
                .error
                .as_ref()
                .is_some_and(|error| is_invalid(&error.code)),
        );
        if !is_built_in(&answer.tool) {
            self.first_tool.get_or_insert_with(|| answer.tool.clone());
        }
    }
}

impl Score {
    pub fn of(played: Played, case: &Case, catalog: &Catalog) -> Self {
        let share = |is_right: bool| f64::from(u8::from(is_right));
        let called = played.first_tool.as_deref().unwrap_or(NO_TOOL);
        let first_tool = right_first_tool(case).map(|tool| catalog.name_of(tool));
        let outcome = right_outcome(case);
        Score {
            values: [
                first_tool.map(|right| share(right == called)),
                (played.calls > 0).then(|| share(played.invalid_calls == 0)),
                case.effects
                    .as_ref()
                    .map(|_| share(played.has_right_effects)),
                outcome.map(|right| share(played.outcome.as_deref() == Some(right))),
                Some(played.calls as f64),
                played.tokens.map(|tokens| tokens as f64),
            ],
            mistake: first_tool
                .filter(|right| *right != called)
                .map(|right| (right.into(), called.into())),
        }
    }
}

fn is_built_in(name: &str) -> bool {
    BuiltIn::ALL.iter().any(|tool| tool.name() == name)
}

fn right_first_tool(case: &Case) -> Option<&str> {
    let first = case.steps.iter().find_map(|step| match &step.action {
        Action::Call { tool, .. } if !is_built_in(tool) => Some(tool.as_str()),
        _ => None,
    });
    (!case.steps.is_empty()).then(|| first.unwrap_or(NO_TOOL))
}

/// That of the last final message which the case expects to be accepted.
fn right_outcome(case: &Case) -> Option<&str> {
    case.steps.iter().rev().find_map(|step| match &step.action {
        Action::Finish(message) if step.expect.get("accepted") == Some(&true.into()) => {
            Some(message.split_once(':')?.0.trim())
        }
        _ => None,
    })
}
