//! A caller takes back a call that still waits for its approval or its send.

use interlock_ledger::{Caller, Input};

use crate::answer::Answer;
use crate::engine::Engine;
use crate::ledger::Scope;
use crate::refusal::Refusal;

impl Engine {
    /// Only the subject that asked for a call can withdraw it, and not one that has joined it.
    pub async fn withdraw_own(&self, caller: &Caller, call_id: &str) -> Result<Answer, Refusal> {
        let withdrawn = self.ledger.transact(Scope::call(call_id), |transaction| {
            let not_found = || Refusal::NotFound("You have made no call with this id.".into());
            let asked = transaction.call(call_id).ok_or_else(not_found)?.intent();
            if (&asked.tenant, &asked.subject) != (&caller.tenant, &caller.subject) {
                return Err(not_found());
            }
            transaction.apply(call_id, Input::CallerWithdraws)?;
            transaction
                .call(call_id)
                .map(Answer::of)
                .ok_or_else(not_found)
        });
        withdrawn.await?.value
    }
}
