//! The table of outcomes: what a capability's report means under a contract.

use std::sync::Arc;

use interlock_contract::{DeclaredError, Next, OnUnknown, Secrets, format_duration};
use interlock_json::{ObjectWriter, WriteJson, clip};

use crate::job::{self, Job};
use crate::ledger::outcome::Verdict;
use crate::view::REPEATS_CREDENTIAL;
use crate::{Output, Problem, Reply, Report, Signal, code};

/// How much of an upstream's own error text a message repeats.
const QUOTED_BYTES: usize = 2000;

impl Job {
    pub(super) fn classify(&self, call_id: &str, report: Report) -> Verdict {
        match report {
            Report::NotSent { reason } => Verdict::Failed {
                problem: Problem::unreachable(&clip(
                    &self.credentials().mask(&reason),
                    QUOTED_BYTES,
                )),
                output: None,
            },
            Report::Refused { reason } => Verdict::Failed {
                problem: Problem::check_failed(&clip(
                    &self.credentials().mask(&reason),
                    QUOTED_BYTES,
                )),
                output: None,
            },
            Report::Quarantined { reason } => Verdict::Failed {
                problem: Problem::quarantined(&reason),
                output: None,
            },
            Report::NoAnswer { reason } => self.unanswered(
                code::UPSTREAM_ERROR,
                format!(
                    "No whole answer came: {}",
                    clip(&self.credentials().mask(&reason), QUOTED_BYTES)
                ),
            ),
            Report::Answered(reply) => match self.declared_error(call_id, &reply) {
                Some(declared) => declared_failure(
                    declared,
                    self.tool.contract.retry.errors.contains(&declared.code),
                    self.without_credentials(reply),
                ),
                None if reply.signal.is_success() => self.success(reply),
                None => self.undeclared_error(self.without_credentials(reply)),
            },
        }
    }

    fn credentials(&self) -> Arc<Secrets> {
        self.generation.derived(|_| Secrets::NONE)
    }

    /// An error often quotes its request.
    fn without_credentials(&self, mut reply: Reply) -> Reply {
        let secrets = self.credentials();
        if let Some(Output::Value(said) | Output::Mcp(said)) = &mut reply.output
            && secrets.are_in(said.as_str())
        {
            let mut parsed = said.parse().unwrap_or(Secrets::MASK.into());
            secrets.mask_json(&mut parsed);
            *said = parsed.to_raw();
        }
        reply
    }

    pub(super) fn timed_out(&self) -> Verdict {
        self.unanswered(
            code::UPSTREAM_TIMEOUT,
            format!(
                "No answer came within {}",
                format_duration(self.tool.contract.timeout)
            ),
        )
    }

    fn unanswered(&self, code: &str, why: String) -> Verdict {
        match self.tool.contract.is_write() {
            true => Verdict::Unknown { why },
            false => Verdict::Failed {
                problem: Problem::failed(code, Next::RetryLater, &why),
                output: None,
            },
        }
    }

    /// The first of the contract's errors that the reply meets in every respect.
    fn declared_error(&self, call_id: &str, reply: &Reply) -> Option<&DeclaredError> {
        let contract = &self.tool.contract;
        let variables = std::cell::LazyCell::new(|| {
            job::with_reply(self.variables(call_id), reply.signal, reply.output.as_ref())
        });
        contract.errors.iter().find(|error| {
            let status_fits = error.http_status.is_empty()
                || error
                    .http_status
                    .iter()
                    .any(|status| reply.signal == Signal::HttpStatus(*status));
            let code_fits = error.exit_code.is_empty()
                || error
                    .exit_code
                    .iter()
                    .any(|code| reply.signal == Signal::Exit(*code));
            status_fits
                && code_fits
                && error
                    .when
                    .as_ref()
                    .is_none_or(|when| when.holds(&variables) == Ok(true))
        })
    }

    fn success(&self, Reply { signal, output, .. }: Reply) -> Verdict {
        let contract = &self.tool.contract;
        let flaw = match (&output, &contract.output_schema) {
            (None, _) => Some((
                code::UPSTREAM_ERROR,
                format!(
                    "The reply is over the limit of {} bytes, and was not kept.",
                    self.max_reply_bytes()
                ),
            )),
            (Some(output), Some(schema)) => {
                let faults = match output.parsed() {
                    Some(result) => schema
                        .violations(&result)
                        .iter()
                        .take(5)
                        .map(ToString::to_string)
                        .collect(),
                    None => vec!["it is not strict JSON".to_owned()],
                };
                (!faults.is_empty()).then(|| {
                    (
                        code::OUTPUT_INVALID,
                        format!(
                            "The result breaks the tool's output schema: {}.",
                            faults.join("; ")
                        ),
                    )
                })
            }
            (Some(_), None) => None,
        };
        match flaw {
            Some((code, flaw)) if !contract.is_write() => Verdict::Failed {
                problem: Problem::failed(code, Next::Stop, &flaw),
                output: None,
            },
            flaw => {
                let discloses =
                    output
                        .as_ref()
                        .is_some_and(|(Output::Value(said) | Output::Mcp(said))| {
                            self.credentials().are_in(said.as_str())
                        });
                let warnings = flaw
                    .into_iter()
                    .map(|(_, flaw)| flaw)
                    .chain(discloses.then(|| REPEATS_CREDENTIAL.into()))
                    .collect();
                Verdict::Succeeded {
                    output,
                    http_status: signal.http_status(),
                    warnings,
                }
            }
        }
    }

    fn undeclared_error(&self, reply: Reply) -> Verdict {
        let contract = &self.tool.contract;
        let (what, turned_down, next) = match reply.signal {
            Signal::HttpStatus(status) => {
                let next = match status {
                    400 | 404 | 413 | 422 => Next::FixArguments,
                    408 | 423 | 425 | 429 | 500.. => Next::RetryLater,
                    _ => Next::Stop,
                };
                (
                    format!("HTTP {status}"),
                    matches!(status, 400..500) && !matches!(status, 408 | 409),
                    next,
                )
            }
            Signal::RpcError(code @ -32602) => (
                format!("the JSON-RPC error {code}"),
                true,
                Next::FixArguments,
            ),
            // No such method; or the client lacks a capability, or must first open a URL.
            Signal::RpcError(code) => (
                format!("the JSON-RPC error {code}"),
                matches!(code, -32601 | -32021 | -32042),
                Next::Stop,
            ),
            Signal::Exit(code) => (
                format!("the exit code {code}"),
                matches!(contract.on_unknown, OnUnknown::Report),
                Next::FixArguments,
            ),
            Signal::Declined => ("an error".into(), true, Next::FixArguments),
            Signal::ToolError | Signal::Success => (
                "an error".into(),
                matches!(contract.on_unknown, OnUnknown::Report),
                Next::FixArguments,
            ),
        };
        let said = reply
            .output
            .as_ref()
            .map(Output::text)
            .filter(|text| !text.trim().is_empty());
        let why = format!(
            "The tool answered with {what}{}",
            said.map(|text| format!(": {}", clip(text.trim(), QUOTED_BYTES)))
                .unwrap_or_default()
        );
        if contract.is_write() && !turned_down {
            return Verdict::Unknown { why };
        }
        let problem = with_reply(Problem::failed(code::UPSTREAM_ERROR, next, &why), &reply);
        Verdict::Failed {
            problem,
            output: reply
                .output
                .filter(|output| matches!(output, Output::Mcp(_))),
        }
    }
}

fn declared_failure(declared: &DeclaredError, is_retried: bool, reply: Reply) -> Verdict {
    let passing = is_retried
        || reply.retry_after.is_some()
        || matches!(reply.signal, Signal::HttpStatus(423 | 429 | 503));
    let next = declared.next.unwrap_or(if passing {
        Next::RetryLater
    } else {
        Next::Stop
    });
    Verdict::Failed {
        problem: with_reply(
            Problem::failed(&declared.code, next, &declared.means),
            &reply,
        ),
        output: None,
    }
}

fn with_reply(mut problem: Problem, reply: &Reply) -> Problem {
    problem.retry_after_ms = reply
        .retry_after
        .map(|wait| wait.as_millis().try_into().unwrap_or(u64::MAX));
    let body = reply.output.as_ref().map(|output| match output.result() {
        whole if whole.as_str().len() <= QUOTED_BYTES => whole,
        _ => clip(&output.text(), QUOTED_BYTES).to_raw(),
    });

    problem.with_details(
        ObjectWriter::new()
            .optional("http_status", reply.signal.http_status())
            .optional(
                "exit_code",
                if let Signal::Exit(code) = reply.signal {
                    Some(code)
                } else {
                    None
                },
            )
            .optional("body", body),
    )
}
