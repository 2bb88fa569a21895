//! Telling the webhook of a call.

use super::transition::Transition;
use crate::state::{Notice, State};
use crate::time::Millis;

/// Longer than a post may take.
const TAKEN_FOR_MS: Millis = 15_000;
const LONGEST_PAUSE_MS: Millis = 3_600_000;
/// About a day of them.
const MOST_TRIES: u32 = 36;

/// Of gateways that have seen the same notice, one takes it.
pub(super) fn take(next: &mut Transition, seen: Notice) {
    let now = next.now;
    if let Some(notice) = unchanged(next, seen)
        && notice.due.is_some_and(|due| due <= now)
    {
        notice.due = Some(now + TAKEN_FOR_MS);
        notice.tries += 1;
    }
}

pub(super) fn conclude(next: &mut Transition, taken: Notice, is_delivered: bool) {
    let now = next.now;
    if let Some(notice) = unchanged(next, taken) {
        let pause = LONGEST_PAUSE_MS.min(500 << notice.tries.min(20));
        let goes_on = !is_delivered && notice.tries < MOST_TRIES;
        notice.due = goes_on.then_some(now + pause);
    }
    let owed = &mut next.call.progress.notices;
    owed.retain(|(_, notice)| notice.due.is_some());
}

fn unchanged(next: &mut Transition, seen: Notice) -> Option<&mut Notice> {
    let progress = &mut next.call.progress;
    if let Some((_, owed)) = progress.notices.first_mut()
        && *owed == seen
    {
        return Some(owed);
    }
    match &mut progress.state {
        State::Pending { notice, .. } | State::Held { notice, .. } if *notice == Some(seen) => {
            notice.as_mut()
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use crate::decide::tests::after;

    #[test]
    fn a_notice_is_due_until_it_is_delivered() {
        for (steps, due, tries) in [
            ("ask", Some(0), 0),
            ("ask take_notice", Some(15_000), 1),
            ("ask take_notice take_notice", Some(15_000), 1),
            ("ask take_notice not_posted", Some(1000), 1),
            (
                "ask take_notice not_posted +1s take_notice not_posted",
                Some(3000),
                2,
            ),
            ("ask take_notice posted", None, 1),
        ] {
            let notice = after("gated", steps).state().notice().unwrap();
            assert_eq!((notice.due, notice.tries), (due, tries), "{steps}");
        }
    }
}
