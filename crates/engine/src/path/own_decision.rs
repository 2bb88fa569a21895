//! What a caller can decide about its own call while that waits.

use interlock_ledger::{Action, Call, Caller, Decision, Input, Via};

use crate::answer::Answer;
use crate::engine::Engine;
use crate::ledger::Scope;
use crate::refusal::Refusal;

impl Engine {
    /// Takes back a call that still waits for its approval or its send.
    pub async fn withdraw_own(&self, caller: &Caller, call_id: &str) -> Result<Answer, Refusal> {
        let withdrawn = self.ledger.transact(Scope::call(call_id), |transaction| {
            asked_for_by(caller, transaction.call(call_id))?;
            transaction.apply(call_id, Input::CallerWithdraws)?;
            asked_for_by(caller, transaction.call(call_id)).map(Answer::of)
        });
        withdrawn.await?.value
    }

    /// Gives the approval that `by: subject` asks for.
    pub async fn confirm_own(&self, caller: &Caller, call_id: &str) -> Result<Answer, Refusal> {
        let found = self.ledger.find(call_id).await?;
        // A key for one agent has no say in another's calls.
        let found = found.filter(|call| call.intent().agent == caller.agent);
        let admitted_at = asked_for_by(caller, found.as_ref())?.intent().at;
        if caller.subject.is_empty() {
            let why = "The call was made for no subject, so nobody can confirm it. \
                       Make it with a credential, or name its user.";
            return Err(Refusal::Forbidden(why.into()));
        }
        let decision = Decision::new(&caller.subject, Via::Subject);
        let call = self
            .apply_decision(call_id, admitted_at, Action::Approve, decision)
            .await?;
        Ok(self.generation().trim(Answer::of(&call)).first_page())
    }
}

/// A subject that has only joined a call has no say in it.
fn asked_for_by<'a>(caller: &Caller, call: Option<&'a Call>) -> Result<&'a Call, Refusal> {
    let is_own = |call: &&Call| {
        let asked = call.intent();
        asked.tenant == caller.tenant && asked.subject == caller.subject
    };
    let not_found = || Refusal::NotFound("You have made no call with this id.".into());
    call.filter(is_own).ok_or_else(not_found)
}
