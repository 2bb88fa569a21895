//! A person's word on a call that may have run, or that has.

use interlock_json::RawJson;

use super::transition::{Transition, WrongState};
use crate::authority::Decision;
use crate::call::Delivery;
use crate::event::EventKind;
use crate::output::Output;
use crate::problem::Problem;
use crate::state::{State, Status};

/// It ends any reconciling that is under way: the reader finds its lease gone.
pub(super) fn resolve(
    next: &mut Transition,
    happened: bool,
    result: Option<RawJson>,
    decision: &Decision,
) -> Result<(), WrongState> {
    if next.call.status() != Status::Unknown {
        return Err(WrongState::of(&next.call, "unknown"));
    }
    if happened {
        next.tell_decision(EventKind::ResolvedAsHappened, decision);
        if result.is_some() || next.call.output.is_none() {
            next.set_output(Some(Output::Value(result.unwrap_or_default())));
        }
        let warning = "Its outcome was unknown, and an operator found that it happened.";
        next.call.progress.warnings.push(warning.into());
        next.succeed();
        return Ok(());
    }
    if next.call.progress.sends.confirmed {
        let why = "The tool itself has answered that this call ran. \
                   Resolve it as happened; you can then release it or roll it back.";
        return Err(WrongState(why.into()));
    }
    next.tell_decision(EventKind::ResolvedAsNotHappened, decision);
    next.rule_out_unconfirmed();
    let why = "Its outcome was unknown, and an operator found that it did not happen";
    next.fail(Problem::not_applied(why), None);
    Ok(())
}

pub(super) fn release(next: &mut Transition, decision: &Decision) -> Result<(), WrongState> {
    let (&State::Succeeded { is_released, .. }, true) = (next.call.state(), next.call.is_write())
    else {
        return Err(WrongState::of(&next.call, "a write that has succeeded"));
    };
    if is_released {
        return Err(WrongState("The call is already released.".into()));
    }
    next.tell_decision(EventKind::Released, decision);
    free_identity(next);
    Ok(())
}

/// As a person's release, but by the success of the call `other`.
pub(super) fn free(next: &mut Transition, other: &str) {
    if matches!(
        next.call.state(),
        State::Succeeded {
            is_released: false,
            ..
        }
    ) {
        next.tell(EventKind::Released, &format!("by call {other}"));
        free_identity(next);
    }
}

fn free_identity(next: &mut Transition) {
    next.call.progress.delivery = Delivery::Done;
    if let State::Succeeded { is_released, .. } = &mut next.call.progress.state {
        *is_released = true;
    }
}

#[cfg(test)]
mod tests {
    use crate::decide::tests::check;

    #[test]
    #[rustfmt::skip]
    fn a_person_settles_only_an_unknown_call() {
        check(&[
            ("held", "start lost happened", "Succeeded", "resolved_as_happened"),
            ("held", "start lost not_happened", "Failed", "resolved_as_not_happened"),
            ("reconciled", "start lost not_happened", "Failed", "resolved_as_not_happened"),
            ("held", "start not_happened", "Sending", "wrong_state"),
            ("held", "start lost not_happened ok not_happened", "Held", "wrong_state"),
        ]);
    }

    #[test]
    #[rustfmt::skip]
    fn only_a_write_that_succeeded_is_released() {
        check(&[
            ("held", "start ok release", "Succeeded", "released"),
            ("held", "start ok release release", "Succeeded", "wrong_state"),
            ("held", "start lost release", "Held", "wrong_state"),
            ("read", "start ok release", "Succeeded", "wrong_state"),
        ]);
    }
}
