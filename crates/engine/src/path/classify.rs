//! The table of outcomes: what a capability's report means under a contract.

use std::cell::LazyCell;

use interlock_contract::{
    DeclaredError, Follow, Next, OnUnknown, Secrets, Variables, format_duration, is_reserved_code,
};
use interlock_json::{Json, ObjectWriter, WriteJson, clip};
use interlock_ledger::{Acceptance, Output, Problem, Success, Verdict, code, millis};

use crate::capability::{Reply, Report, Signal};
use crate::job::Job;
use crate::ledger::Ledger;
use crate::redact::REPEATS_CREDENTIAL;
use crate::trim::trim;
use crate::variables::{Seen, arguments_of, with_reply};

/// How much of an upstream's own error text a message repeats.
const QUOTED_BYTES: usize = 2000;

/// How much of an error's text the ledger keeps, where the model is shown none.
const HIDDEN_BYTES: usize = 16 << 10;

const INVALID_PARAMS: i64 = -32602;

/// No such method; or the client lacks a capability, or must first open a URL.
const RPC_ERRORS_BEFORE_ANY_EFFECT: [i64; 3] = [-32601, -32021, -32042];

/// What a contract's `errors` make of a reply.
enum Declared<'a> {
    /// The first that it meets in every respect.
    Error(&'a DeclaredError),
    /// It meets none, but a `when` could not be evaluated.
    Unjudged,
    Nothing,
}

impl Job {
    /// `ledger` tells the time.
    pub(super) fn classify(&self, call_id: &str, report: Report, ledger: &Ledger) -> Verdict {
        let quote =
            |reason: &str| clip(&self.generation.secrets.mask(reason), QUOTED_BYTES).into_owned();
        match report {
            // Such a reason may end with a server's stderr.
            Report::NotSent { reason } if self.tool.contract.hides_undeclared_errors => {
                let problem = Problem::unreachable("operators can see why");
                hiding(quote(&reason), Verdict::NotSent(problem))
            }
            Report::NoAnswer { reason } if self.tool.contract.hides_undeclared_errors => {
                let why = "No whole answer came".into();
                hiding(quote(&reason), self.unanswered(code::UPSTREAM_ERROR, why))
            }
            Report::NotSent { reason } => Verdict::NotSent(Problem::unreachable(&quote(&reason))),
            Report::Refused { reason } => Verdict::NotSent(Problem::check_failed(&quote(&reason))),
            Report::Quarantined { reason } => Verdict::NotSent(Problem::quarantined(&reason)),
            Report::NoAnswer { reason } => self.unanswered(
                code::UPSTREAM_ERROR,
                format!("No whole answer came: {}", quote(&reason)),
            ),
            Report::NoEffect { code, why } => self.without_effect(code.as_deref(), &quote(&why)),
            Report::Raised { trace } => {
                let trace = self.generation.secrets.mask(&trace);
                let why = "The function raised an exception, which operators can see".into();
                let verdict = self.unanswered(code::UPSTREAM_ERROR, why);
                hiding(end_of(&trace, HIDDEN_BYTES).into(), verdict)
            }
            Report::Answered(reply) => self.answered(call_id, reply, ledger),
        }
    }

    /// A function's own word. It cannot pass for one of the gateway's codes.
    fn without_effect(&self, given: Option<&str>, why: &str) -> Verdict {
        let contract = &self.tool.contract;
        let mut errors = contract.errors.iter();
        let declared = errors.find(|error| Some(&*error.code) == given);
        let own = given.filter(|given| is_fit_for_a_code(given));
        let next = match own {
            None => Next::FixArguments,
            Some(own) if contract.retry.errors.iter().any(|code| code == own) => Next::RetryLater,
            Some(_) => Next::Stop,
        };
        let why = match declared {
            Some(declared) if why.is_empty() => &declared.means,
            None if why.is_empty() => "The function says that nothing happened",
            _ => why,
        };
        let next = declared.and_then(|error| error.next).unwrap_or(next);
        Verdict::Failed {
            problem: Problem::failed(own.unwrap_or(code::UPSTREAM_ERROR), next, why),
            output: None,
        }
    }

    fn answered(&self, call_id: &str, reply: Reply, ledger: &Ledger) -> Verdict {
        let contract = &self.tool.contract;
        let seen = Seen {
            signal: reply.signal,
            headers: &reply.headers,
            output: reply.output.as_ref(),
        };
        let variables = LazyCell::new(|| with_reply(self.variables(call_id, ledger.now()), seen));
        let declared = self.declared_error(reply.signal, &variables);
        let is_already_done = contract
            .already_done
            .iter()
            .any(|when| when.holds(&variables) == Ok(true));
        let follow = contract
            .follow
            .as_ref()
            .filter(|_| reply.signal.is_success());
        let acceptance = follow.and_then(|follow| acceptance(follow, &variables));
        drop(variables);
        let verdict = match (declared, acceptance) {
            (Declared::Error(declared), _) => {
                self.declared_failure(declared, &self.fit_to_quote(reply))
            }
            (Declared::Unjudged, _) if self.is_writes_broken_json(&reply) => Verdict::Unknown(
                "The reply is not valid JSON, so it may be one of the tool's errors".into(),
            ),
            (_, Some(acceptance)) => return Verdict::Accepted(acceptance),
            _ if reply.signal.is_success() => self.success(reply),
            _ => self.undeclared_error(self.fit_to_quote(reply)),
        };
        if is_already_done {
            return Verdict::AlreadyDone(Box::new(verdict));
        }
        verdict
    }

    pub(super) fn timed_out(&self) -> Verdict {
        let why = format!(
            "No answer came within {}",
            format_duration(self.tool.contract.timeout)
        );
        self.unanswered(code::UPSTREAM_TIMEOUT, why)
    }

    fn unanswered(&self, code: &str, why: String) -> Verdict {
        if self.tool.contract.is_write() {
            return Verdict::Unknown(why);
        }
        Verdict::Failed {
            problem: Problem::failed(code, Next::RetryLater, &why),
            output: None,
        }
    }

    /// Without credentials, since an error often quotes its request, and without what is omitted.
    fn fit_to_quote(&self, mut reply: Reply) -> Reply {
        let mut omit = self.tool.contract.omit.clone();
        if let Signal::RpcError(_) = reply.signal {
            omit.add(&omit.below("data"));
        }
        if !omit.is_empty() {
            reply.output = reply.output.and_then(|said| trim(&said, &omit).output);
        }
        let secrets = &self.generation.secrets;
        reply.remark = reply.remark.map(|remark| secrets.mask(&remark));
        if let Some(Output::Value(said) | Output::Mcp(said)) = &mut reply.output
            && secrets.are_in(said.as_str())
        {
            let mut parsed = said.parse().unwrap_or(Secrets::MASK.into());
            secrets.mask_json(&mut parsed);
            *said = parsed.to_raw();
        }
        reply
    }

    fn declared_error(
        &self,
        signal: Signal,
        variables: &LazyCell<Variables, impl FnOnce() -> Variables>,
    ) -> Declared<'_> {
        fn allows<T: PartialEq>(listed: &[T], found: Option<T>) -> bool {
            listed.is_empty() || found.is_some_and(|found| listed.contains(&found))
        }
        let candidates = self.tool.contract.errors.iter().filter(|error| {
            !error.is_only_raised()
                && allows(&error.http_status, signal.http_status())
                && allows(&error.exit_code, signal.exit_code())
        });
        let mut found = Declared::Nothing;
        for error in candidates {
            match error.when.as_ref().map(|when| when.holds(variables)) {
                None | Some(Ok(true)) => return Declared::Error(error),
                Some(Ok(false)) => {}
                Some(Err(_)) => found = Declared::Unjudged,
            }
        }
        found
    }

    /// Whether it is a write's HTTP success, which was meant to be JSON and is not.
    fn is_writes_broken_json(&self, reply: &Reply) -> bool {
        let (Signal::HttpStatus(200..300), Some(output)) = (reply.signal, &reply.output) else {
            return false;
        };
        self.tool.contract.is_write()
            && match output.parsed() {
                Some(Json::String(text)) => text.trim_start().starts_with('{'),
                parsed => parsed.is_none(),
            }
    }

    fn declared_failure(&self, declared: &DeclaredError, reply: &Reply) -> Verdict {
        let will_pass = self.tool.contract.retry.errors.contains(&declared.code)
            || reply.retry_after.is_some()
            || matches!(reply.signal, Signal::HttpStatus(423 | 429 | 503));
        let next = declared.next.unwrap_or(if will_pass {
            Next::RetryLater
        } else {
            Next::Stop
        });
        let problem = Problem::failed(&declared.code, next, &declared.means);
        Verdict::Failed {
            problem: with_details_of(problem, reply),
            output: None,
        }
    }

    /// A write that ran has succeeded, whatever is wrong with its result.
    fn success(&self, reply: Reply) -> Verdict {
        let mut warnings = Vec::new();
        if let Some(remark) = &reply.remark {
            warnings.push(clip(&self.generation.secrets.mask(remark), QUOTED_BYTES).into());
        }
        if let Some((code, why)) = self.problem_with_result(reply.output.as_ref()) {
            if !self.tool.contract.is_write() {
                return Verdict::Failed {
                    problem: Problem::failed(code, Next::Stop, &why),
                    output: None,
                };
            }
            warnings.push(why);
        }
        if let Some(Output::Value(said) | Output::Mcp(said)) = &reply.output
            && self.generation.secrets.are_in(said.as_str())
        {
            warnings.push(REPEATS_CREDENTIAL.into());
        }
        let mut headers = reply.headers;
        headers.retain(|name, _| self.tool.contract.keeps_header(name));
        Verdict::Succeeded(Success {
            output: reply.output,
            http_status: reply.signal.http_status(),
            headers: (!headers.is_empty()).then(|| headers.to_raw()),
            warnings,
        })
    }

    /// A code, and a sentence.
    fn problem_with_result(&self, output: Option<&Output>) -> Option<(&'static str, String)> {
        let Some(output) = output else {
            let limit = self.max_reply_bytes();
            let why = format!("The reply is over the limit of {limit} bytes, and was not kept.");
            return Some((code::UPSTREAM_ERROR, why));
        };
        let schema = self.tool.contract.output_schema.as_ref()?;
        let faults: Vec<_> = match output.parsed() {
            Some(result) => schema
                .violations(&result)
                .iter()
                .take(5)
                .map(ToString::to_string)
                .collect(),
            None => vec!["it is not strict JSON".to_owned()],
        };
        if faults.is_empty() {
            return None;
        }
        // A fault may quote a value.
        if !self.tool.contract.omit.is_empty() {
            return Some((
                code::OUTPUT_INVALID,
                "The result breaks the tool's output schema.".into(),
            ));
        }
        let why = format!(
            "The result breaks the tool's output schema: {}.",
            faults.join("; ")
        );
        Some((code::OUTPUT_INVALID, why))
    }

    fn undeclared_error(&self, mut reply: Reply) -> Verdict {
        if self.tool.contract.hides_undeclared_errors
            && let Some(output) = reply.output.take()
        {
            let text = clip(&output.text(), HIDDEN_BYTES).into();
            return hiding(text, self.undeclared_error(reply));
        }
        let mut why = format!("The tool answered with {}", in_words(reply.signal));
        if let Some(said) = reply.output.as_ref().map(Output::text)
            && !said.trim().is_empty()
        {
            why = format!("{why}: {}", clip(said.trim(), QUOTED_BYTES));
        }
        if let Some(remark) = &reply.remark {
            why = format!(
                "{}. {}",
                why.trim_end_matches('.'),
                clip(remark, QUOTED_BYTES)
            );
        }
        if self.tool.contract.is_write() && !self.rules_out_effect(reply.signal) {
            return Verdict::Unknown(why);
        }
        let problem = Problem::failed(code::UPSTREAM_ERROR, advice(reply.signal), &why);
        Verdict::Failed {
            problem: with_details_of(problem, &reply),
            output: reply
                .output
                .filter(|output| matches!(output, Output::Mcp(_))),
        }
    }

    /// [`INVALID_PARAMS`] does not: servers also give it for their own invalid output, after the work.
    fn rules_out_effect(&self, signal: Signal) -> bool {
        match signal {
            Signal::HttpStatus(408 | 409) => false,
            // These say that the resource is elsewhere. A 302 or a 303 may follow a write that ran.
            Signal::HttpStatus(301 | 307 | 308) => true,
            Signal::HttpStatus(status) => (400..500).contains(&status),
            Signal::RpcError(code) => RPC_ERRORS_BEFORE_ANY_EFFECT.contains(&code),
            Signal::Declined => true,
            Signal::Exit(_) | Signal::ToolError | Signal::Success => {
                matches!(self.tool.contract.on_unknown, OnUnknown::Report)
            }
        }
    }
}

/// `None` if the reply is the call's end. One that cannot be judged is not taken for that.
fn acceptance(follow: &Follow, variables: &Variables) -> Option<Acceptance> {
    let arguments = match follow.when.holds(variables) {
        Ok(false) => return None,
        Ok(true) => arguments_of(&follow.read, variables)
            .map_err(|_| "the reply does not say what to ask for"),
        Err(_) => Err("`follow.when` has no value for the reply"),
    };
    Some(Acceptance {
        arguments: arguments
            .map(|arguments| arguments.to_raw())
            .map_err(String::from),
        every_ms: millis(follow.every),
        within_ms: millis(follow.within),
    })
}

fn is_fit_for_a_code(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
    (1..=128).contains(&text.len()) && text.chars().all(is_plain) && !is_reserved_code(text)
}

/// A traceback has its cause at the end.
fn end_of(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

fn hiding(text: String, verdict: Verdict) -> Verdict {
    Verdict::WithHiddenText(Box::new(verdict), text)
}

fn in_words(signal: Signal) -> String {
    match signal {
        Signal::HttpStatus(status) => format!("HTTP {status}"),
        Signal::RpcError(code) => format!("the JSON-RPC error {code}"),
        Signal::Exit(code) => format!("the exit code {code}"),
        Signal::Declined | Signal::ToolError | Signal::Success => "an error".into(),
    }
}

fn advice(signal: Signal) -> Next {
    match signal {
        Signal::HttpStatus(400 | 404 | 413 | 422) | Signal::RpcError(INVALID_PARAMS) => {
            Next::FixArguments
        }
        Signal::HttpStatus(408 | 423 | 425 | 429 | 500..) => Next::RetryLater,
        Signal::HttpStatus(_) | Signal::RpcError(_) => Next::Stop,
        Signal::Exit(_) | Signal::Declined | Signal::ToolError | Signal::Success => {
            Next::FixArguments
        }
    }
}

fn with_details_of(mut problem: Problem, reply: &Reply) -> Problem {
    problem.retry_after_ms = reply
        .retry_after
        .map(|wait| wait.as_millis().try_into().unwrap_or(u64::MAX));
    let body = reply.output.as_ref().map(|output| match output.result() {
        whole if whole.as_str().len() <= QUOTED_BYTES => whole,
        _ => clip(&output.text(), QUOTED_BYTES).to_raw(),
    });
    let details = ObjectWriter::new()
        .optional("http_status", reply.signal.http_status())
        .optional("exit_code", reply.signal.exit_code())
        .optional("body", body);
    problem.with_details(details)
}
