//! The verdicts: streamed as JSON for programs, or added up by rule for people.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};

use interlock_engine::Observed;
use interlock_json::{ObjectWriter, clip};

use crate::failure::Failure;
use crate::screen::{self, BAD, FAINT, GOOD, UNSURE, cell, count, headings, plain};

const CALLS_BETWEEN_NOTES: usize = 10_000;
/// A model can invent any number of tools. Beyond this many rows, they share one.
const MOST_ROWS: usize = 1000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Refused,
    Gated,
    Undecided,
    Replayed,
    Allowed,
}

pub struct Judgement {
    pub verdict: Verdict,
    pub code: Option<String>,
    pub rule: Option<String>,
    pub observed: Vec<Observed>,
}

pub struct Report {
    json: Option<BufWriter<Stdout>>,
    totals: BTreeMap<Verdict, usize>,
    rows: BTreeMap<Row, Tally>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Row {
    is_observed: bool,
    verdict: &'static str,
    tool: String,
    rule: String,
}

struct Tally {
    calls: usize,
    first: String,
}

impl Verdict {
    fn name(self) -> &'static str {
        match self {
            Verdict::Refused => "refused",
            Verdict::Gated => "gated",
            Verdict::Undecided => "undecided",
            Verdict::Replayed => "replayed",
            Verdict::Allowed => "allowed",
        }
    }
}

impl Judgement {
    pub fn of(verdict: Verdict) -> Self {
        Judgement {
            verdict,
            code: None,
            rule: None,
            observed: Vec::new(),
        }
    }
}

impl Report {
    pub fn new(is_json: bool) -> Self {
        Report {
            json: is_json.then(|| BufWriter::new(io::stdout())),
            totals: BTreeMap::new(),
            rows: BTreeMap::new(),
        }
    }

    pub fn add(
        &mut self,
        run: Option<&str>,
        index: usize,
        tool: &str,
        judgement: Judgement,
    ) -> Result<(), Failure> {
        let Judgement {
            verdict,
            code,
            rule,
            observed,
        } = judgement;
        *self.totals.entry(verdict).or_default() += 1;
        let calls = self.calls();
        if calls.is_multiple_of(CALLS_BETWEEN_NOTES) {
            show_progress(calls);
        }
        if let Some(out) = &mut self.json {
            let call = ObjectWriter::new()
                .field("run", run)
                .field("index", index)
                .field("tool", tool)
                .field("verdict", verdict.name())
                .optional("code", code)
                .optional("rule", rule)
                .optional("observed", (!observed.is_empty()).then_some(observed));
            let before = if calls == 1 { "{\"calls\":[" } else { "," };
            return write!(out, "{before}\n{}", call.finish()).map_err(incomplete);
        }
        let first = || {
            run.map_or_else(String::new, |run| {
                format!("{}, call {index}", clip(run, 60))
            })
        };
        let mut tally = |is_observed, verdict, rule| {
            let mut row = Row {
                is_observed,
                verdict,
                tool: clip(tool, 64).into(),
                rule,
            };
            if self.rows.len() >= MOST_ROWS && !self.rows.contains_key(&row) {
                row = Row {
                    tool: "(others)".into(),
                    rule: String::new(),
                    ..row
                };
            }
            self.rows
                .entry(row)
                .or_insert_with(|| Tally {
                    calls: 0,
                    first: first(),
                })
                .calls += 1;
        };
        if verdict != Verdict::Allowed {
            tally(false, verdict.name(), rule.or(code).unwrap_or_default());
        }
        for one in observed {
            let verdict = if one.code == interlock_engine::code::FACT_UNAVAILABLE {
                "undecided"
            } else {
                one.would_be()
            };
            tally(true, verdict, one.rule);
        }
        Ok(())
    }

    pub fn finish(mut self, bad_lines: usize) -> Result<(), Failure> {
        if self.calls() == 0 && bad_lines > 0 {
            return Err(Failure::new(
                "No call could be read. Each line must be { \"messages\": […] }, or a call from an export.",
            ));
        }
        let start = if self.calls() == 0 {
            "{\"calls\":["
        } else {
            ""
        };
        if let Some(out) = &mut self.json {
            return writeln!(out, "{start}\n],\"bad_lines\":{bad_lines}}}")
                .and_then(|()| out.flush())
                .map_err(incomplete);
        }
        self.show_rows();
        let totals = self
            .totals
            .iter()
            .rev()
            .map(|(verdict, calls)| format!(", {calls} {}", verdict.name()));
        screen::say(format!(
            "{}{}.",
            count(self.calls(), "call"),
            totals.collect::<String>()
        ));
        if bad_lines > 0 {
            screen::say(format!("{} passed over.", count(bad_lines, "bad line")));
        }
        Ok(())
    }

    fn calls(&self) -> usize {
        self.totals.values().sum()
    }

    fn show_rows(&self) {
        if self.rows.is_empty() {
            return;
        }
        let mut rows = Vec::from_iter(&self.rows);
        rows.sort_by_key(|(row, tally)| {
            (
                row.is_observed,
                row.verdict == "undecided",
                std::cmp::Reverse(tally.calls),
            )
        });
        let cells = rows.into_iter().map(|(row, tally)| {
            let style = match row.verdict {
                "refused" => BAD,
                "replayed" => GOOD,
                _ => UNSURE,
            };
            let observed = if row.is_observed { " (observed)" } else { "" };
            vec![
                plain(tally.calls.to_string()),
                cell(format!("{}{observed}", row.verdict), style),
                plain(&row.tool),
                cell(&tally.first, FAINT),
                plain(&row.rule),
            ]
        });
        screen::table(
            [headings(&["CALLS", "VERDICT", "TOOL", "FIRST IN", "RULE"])]
                .into_iter()
                .chain(cells),
        );
        screen::say("");
    }
}

/// On a terminal, each note is written over by whatever follows it.
fn show_progress(calls: usize) {
    let end = if io::stderr().is_terminal() {
        "\r"
    } else {
        "\n"
    };
    write!(io::stderr(), "{calls} calls judged{end}").ok();
}

fn incomplete(error: io::Error) -> Failure {
    Failure::new(format!("The report is incomplete: {error}."))
}
