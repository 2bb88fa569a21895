//! Lets a transition's tests be a table: a tool, what happens to its call, and what comes of that.

use std::sync::{Arc, LazyLock};

use interlock_contract::{Catalog, Next, Tool};
use interlock_json::WriteJson;

use super::{
    Acceptance, Action, Decision, Finding, Input, RetryPolicy, Ruling, Sighting, Success, Verdict,
    decide,
};
use crate::call::{Call, Delivery};
use crate::caller::Caller;
use crate::intent::{Gate, Intent, Terms};
use crate::output::Output;
use crate::problem::Problem;
use crate::state::{Stage, Step, Ticket};
use crate::time::Millis;

pub const HOLDER: Ticket = Ticket { node: 1, serial: 1 };
const STRANGER: Ticket = Ticket { node: 2, serial: 1 };

static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
    let text = "
version: 1
tools:
  held: &write
    effect: write
    description: Pay.
    input: {}
    safe_in: [loop]
    approval: never
    idempotency: none
    errors: { busy: { http_status: 429 } }
    retry: { errors: [busy], max_attempts: 2 }
    rate_limit: none
    on_unknown: hold
    rollback: irreversible
  reported: { <<: *write, on_unknown: report }
  resent: { <<: *write, idempotency: { idempotent: true }, on_unknown: retry }
  reconciled:
    <<: *write
    on_unknown: { reconcile: &ask { tool: read, arguments: {}, happened: result.found } }
  final: { <<: *write, on_unknown: { reconcile: { <<: *ask, final: true } } }
  gated: { <<: *write, approval: always }
  read: { effect: read, description: Find., input: {} }
";
    Catalog::parse("tools.yaml".as_ref(), text).unwrap()
});

/// A tool, the steps, the state after them, and the events of the last step.
pub type Row = (&'static str, &'static str, &'static str, &'static str);

pub fn check(rows: &[Row]) {
    for (tool, steps, state, events) in rows {
        let (call, told) = play(tool, steps);
        let variant = format!("{:?}", call.state());
        let variant = variant.split(' ').next().unwrap();
        assert_eq!((variant, &*told), (*state, *events), "{tool}: {steps}");
    }
}

/// The call after `steps`, which are the words of [`input`], and waits such as `+7s`.
pub fn after(tool: &str, steps: &str) -> Call {
    play(tool, steps).0
}

fn play(tool: &str, steps: &str) -> (Call, String) {
    let contract = &CATALOG.tools[tool];
    let mut now = 0;
    let mut call = Call::received("id".into(), intent(contract, now));
    let mut told = String::new();
    for step in steps.split(' ') {
        if let Some(seconds) = step
            .strip_suffix('s')
            .and_then(|n| n.parse::<Millis>().ok())
        {
            now += 1000 * seconds;
            continue;
        }
        match decide(&call, input(step, &call, contract, now), now) {
            Ok(transition) => {
                let kinds = transition.events.iter().map(|event| event.kind.name());
                told = Vec::from_iter(kinds).join(" ");
                call = transition.call;
            }
            Err(_) => told = "wrong_state".into(),
        }
    }
    (call, told)
}

/// A gate is open for a minute.
fn intent(contract: &Tool, now: Millis) -> Arc<Intent> {
    let caller = Caller::anonymous("acme", "agent");
    let mut intent = Intent::new(&caller, &contract.name, "{}".to_raw(), now);
    intent.terms = Terms::of(contract, "backend", true);
    intent.gate = contract.can_be_gated().then(|| Gate {
        needs: vec![interlock_contract::Quorum::ANY_OPERATOR],
        shows: None,
        over_budgets: Vec::new(),
        why: "always".into(),
        expires_at: now + 60_000,
    });
    Arc::new(intent)
}

/// A verdict is that of the latest send, or with `first_` before it of the first.
fn input(step: &str, call: &Call, contract: &Arc<Tool>, now: Millis) -> Input {
    let policy = RetryPolicy {
        contract: contract.clone(),
        jitter: 0,
    };
    let (word, send) = match step.strip_prefix("first_") {
        Some(word) => (word, 1),
        None => (step, call.progress.sends.made),
    };
    if let Some(verdict) = verdict(word) {
        return Input::Outcome {
            send,
            verdict,
            policy,
        };
    }
    if let Some(finding) = finding(word) {
        let due_at = match call.state().next_step(HOLDER) {
            Some(Step::Reconcile(at)) => at,
            _ => now,
        };
        return Input::Reading {
            holder: HOLDER,
            due_at,
            finding,
            policy,
        };
    }
    if let Some(action) = action(word) {
        let decision = Decision::new("oncall", crate::Via::Key);
        return Input::Operator(action, decision);
    }
    let compensation = |has_succeeded| Input::Compensation {
        id: "undo".into(),
        has_succeeded,
    };
    let posted = |is_delivered| Input::NoticePosted {
        notice: call.state().notice().unwrap(),
        is_delivered,
    };
    let resend = |holder, judges_again| Input::Resend {
        holder,
        judges_again,
    };
    let judged = |ruling| Input::Judged(HOLDER, ruling);
    match word {
        "start" => Input::Start(HOLDER, Delivery::Awaited(HOLDER)),
        "ask" => Input::Ask(HOLDER, Delivery::Done),
        "refuse" => Input::Refuse(Problem::run_required()),
        "complete" => Input::Complete(Output::from_body(b"1")),
        "repeat" => Input::Repeat(intent(contract, now)),
        "resend" => resend(HOLDER, false),
        "prepare_again" => resend(HOLDER, true),
        "stranger_resends" => resend(STRANGER, false),
        "prepare" => Input::Prepare(
            HOLDER,
            Delivery::Done,
            Stage::New {
                follows_denial: false,
            },
        ),
        "judged" => judged(Ruling::Send {
            intent: Arc::new(call.intent().clone()),
            reservations: Vec::new(),
            frees: Vec::new(),
        }),
        "stopped" => judged(Ruling::Stop(Problem::check_failed("No"))),
        "obstructed" => judged(Ruling::Obstructed(Problem::resource_busy())),
        "done" => Input::Sighted(Sighting::Done {
            output: None,
            warning: None,
        }),
        "ended" => Input::Sighted(Sighting::Failed(Problem::not_applied("No"))),
        "renew" => Input::Renew(HOLDER),
        "stranger_renews" => Input::Renew(STRANGER),
        "give_up" => Input::GiveUp("Its caller left"),
        "hand_back" => Input::HandBack(HOLDER),
        "withdraw" => Input::Withdraw(HOLDER),
        "caller_withdraws" => Input::CallerWithdraws,
        "stranger_withdraws" => Input::Withdraw(STRANGER),
        "timeout" => Input::Timeout,
        "take" => Input::TakeApproved(HOLDER, Box::new(call.terms().clone())),
        "recover" => Input::Recover(HOLDER, policy),
        "leave" => Input::LeaveToPerson("no gateway has its tool"),
        "undone" => compensation(true),
        "undo_in_doubt" => compensation(false),
        "delivered" => Input::Delivered(0),
        "caller_left" => Input::CallerLeft(HOLDER),
        "stranger_left" => Input::CallerLeft(STRANGER),
        "never_received" => Input::NeverReceived,
        "take_notice" => Input::NoticeTaken(call.state().notice().unwrap()),
        "posted" => posted(true),
        "not_posted" => posted(false),
        _ => panic!("there is no step {step}"),
    }
}

fn verdict(word: &str) -> Option<Verdict> {
    Some(match word {
        "ok" => Verdict::Succeeded(Success::default()),
        "accepted" => Verdict::Accepted(Acceptance {
            arguments: Ok("{}".to_raw()),
            every_ms: 1000,
            within_ms: 60_000,
        }),
        "gone" => Verdict::AlreadyDone(Box::new(verdict("declined")?)),
        "busy" | "declined" => Verdict::Failed {
            problem: Problem::failed(word, Next::Stop, "No"),
            output: None,
        },
        "unsent" => Verdict::NotSent(Problem::unreachable("refused")),
        "lost" => Verdict::Unknown("No answer came".into()),
        _ => return None,
    })
}

fn finding(word: &str) -> Option<Finding> {
    Some(match word {
        "found" => Finding::Happened {
            output: None,
            unshaped_because: None,
        },
        "absent" => Finding::DidNot,
        "no_reading" => Finding::NoAnswer("busy".into()),
        _ => return None,
    })
}

fn action(word: &str) -> Option<Action> {
    Some(match word {
        "approve" => Action::Approve,
        "deny" => Action::Deny,
        "happened" | "not_happened" => Action::Resolve {
            happened: word == "happened",
            result: None,
        },
        "release" => Action::Release,
        _ => return None,
    })
}
