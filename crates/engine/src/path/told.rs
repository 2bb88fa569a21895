//! What the task that owns a call tells the caller, if the caller is still there.

use interlock_ledger::Call;

use crate::answer::Answer;

pub(super) enum Told {
    /// The call as it is recorded.
    Own(Call),
    /// The request is a repeat of this call.
    Twin(Call),
    /// The ledger could not record how the call stands.
    Unrecorded(Answer),
}
