//! A send, and what became of it. Recording one outcome twice changes nothing.

use std::time::Duration;

use super::plan::{self, Rules};
use super::{Event, EventKind, delivery};
use crate::{Call, Millis, Output, Problem, Status};

/// How long a write that timed out is still listened to.
pub(crate) const LATE_REPLY_WAIT: Duration = Duration::from_secs(300);

/// What one send came to, by the contract.
#[derive(Clone, Debug)]
pub(crate) enum Verdict {
    Succeeded {
        output: Option<Output>,
        warnings: Vec<String>,
        http_status: Option<u16>,
    },
    /// This send took no effect.
    Failed {
        problem: Problem,
        output: Option<Output>,
    },
    Unknown {
        why: String,
    },
}

/// Until it is answered, a send is in doubt.
pub(crate) fn begin_send(call: &mut Call, now: Millis) {
    if call.attempts == 0 {
        call.first_sent_at = now;
    }
    (call.status, call.plan, call.readings) = (Status::Running, None, 0);
    call.sends += 1;
    call.attempts += 1;
    call.doubts.push(call.sends);
    call.tell(Event::new(EventKind::Sent, now).noting(&format!("attempt {}", call.attempts)));
}

/// Records the verdict on send number `send`. If the call still waits for just that, `rules` say what
/// follows. Otherwise the verdict is late, and nothing new is started by it.
pub(crate) fn record(call: &mut Call, send: u32, verdict: Verdict, rules: &Rules, now: Millis) {
    let was_ruled_out = call.ruled_out.contains(&send);
    let awaited = call.status == Status::Running && call.plan.is_none() && call.sends == send;
    if !was_ruled_out && !call.doubts.contains(&send) {
        return;
    }
    let note = |what: &str| format!("{}{what}", if awaited { "" } else { "late: " });
    match verdict {
        Verdict::Unknown { why } if awaited => {
            call.tell(Event::new(EventKind::Lost, now).noting(&why));
            plan::after_doubt(call, rules, &why, now);
        }
        Verdict::Unknown { .. } => {}
        Verdict::Succeeded {
            output,
            warnings,
            http_status,
        } => {
            let event = Event::new(EventKind::Succeeded, now);
            call.tell(if awaited {
                event
            } else {
                event.noting(&note("the tool's own answer"))
            });
            close_send(call, send);
            if !call.confirmed && call.status != Status::RolledBack {
                (call.output, call.http_status) = (output, http_status);
                call.warnings.extend(warnings);
            }
            call.confirmed = true;
            match call.status {
                _ if was_ruled_out => contest(
                    call,
                    "It was taken not to have run, and then its answer came",
                    now,
                ),
                Status::Running | Status::Unknown if !call.contested => {
                    call.settle(Status::Succeeded, None, now)
                }
                _ => {}
            }
        }
        Verdict::Failed { problem, output } => {
            call.tell(Event::new(EventKind::Failed, now).noting(&note(&problem.code)));
            close_send(call, send);
            let nothing_ran = !was_ruled_out && call.doubts.is_empty() && !call.confirmed;
            match call.status {
                _ if awaited => plan::after_failure(call, rules, problem, output, now),
                Status::Succeeded if nothing_ran => contest(
                    call,
                    "It was taken to have run, and then its answer said that it had not",
                    now,
                ),
                Status::Running | Status::Unknown if nothing_ran && !call.contested => {
                    call.fail(problem, output, now)
                }
                _ => {}
            }
        }
    }
}

fn close_send(call: &mut Call, send: u32) {
    call.doubts.retain(|open| *open != send);
    call.ruled_out.retain(|open| *open != send);
}

/// Takes every send that is in doubt not to have landed. Its answer can still say otherwise.
pub(super) fn rule_out_doubts(call: &mut Call) {
    const REMEMBERED: usize = 100;
    call.ruled_out.append(&mut call.doubts);
    call.ruled_out
        .drain(..call.ruled_out.len().saturating_sub(REMEMBERED));
}

/// An answer contradicts a decision. Only a person settles the call now.
fn contest(call: &mut Call, why: &str, now: Millis) {
    call.tell(Event::new(EventKind::Contradicted, now).noting(why));
    (call.contested, call.holds_unknown, call.released) = (true, true, false);
    delivery::revoke(call, now);
    plan::leave_unknown(call, why, now);
}
