//! Looking at calls, and deciding on them.

use std::time::Duration;

use interlock_json::{RawJson, clip};
use interlock_ledger::{
    Action, Call, Decision, Filter, Input, Millis, Person, Status, StoreError, WrongState,
    search_form, searchable_values,
};
use tokio::time::Instant;

use crate::engine::Engine;
use crate::ledger::{Scope, patiently};
use crate::redact::Redaction;
use crate::refusal::Refusal;
use crate::view::CallView;

/// How long an approval waits to tell how the call went.
const APPROVAL_PATIENCE: Duration = Duration::from_secs(2);
/// For a search whose matches are mostly masked.
const SEARCH_PATIENCE: Duration = Duration::from_secs(10);
const STORIES_AT_ONCE: usize = 200;

impl Engine {
    /// The calls that match, without their stories.
    pub async fn list(&self, mut filter: Filter) -> Result<Vec<CallView>, StoreError> {
        self.flush().await;
        let deadline = Instant::now() + SEARCH_PATIENCE;
        let mut calls = Vec::new();
        while Instant::now() < deadline {
            let page = self.ledger.list(filter.clone()).await?;
            let views = page.iter().map(CallView::of);
            calls.extend(views.filter(|call| self.is_true_match(call, &filter)));
            if calls.len() >= filter.limit || page.len() < filter.limit || page.is_empty() {
                calls.truncate(filter.limit);
                return Ok(calls);
            }
            let cursor = if filter.oldest_first {
                &mut filter.after
            } else {
                &mut filter.before
            };
            *cursor = page.last().map(|call| call.id.clone());
        }
        Err(StoreError("the search takes too long; narrow it".into()))
    }

    /// The index goes by hashes, and by what was sensitive when the call was made.
    fn is_true_match(&self, call: &CallView, filter: &Filter) -> bool {
        let has_value = |wanted: &String| {
            let first = call
                .redacted(&self.generation(), Redaction::Whole)
                .first_request;
            let all = [&first.arguments].into_iter().chain(&first.bound);
            let mut values = all.flat_map(|arguments| searchable_values(arguments, &[]));
            values.any(|value| search_form(&value) == search_form(wanted))
        };
        filter
            .agent
            .as_ref()
            .is_none_or(|agent| *agent == call.first_request.agent)
            && (!filter.observed || !call.observed.is_empty())
            && filter.value.as_ref().is_none_or(has_value)
    }

    /// Fails unless this person may resolve, release or roll back the call.
    pub fn may_settle(&self, person: &Person, call: &CallView) -> Result<(), Refusal> {
        let generation = self.generation();
        let present = generation
            .any_contract(&call.tool)
            .map(|tool| tool.approving_groups());
        let groups = present.as_ref().filter(|groups| !groups.is_empty());
        Ok(person.may_settle(&call.tool, groups.unwrap_or(&call.groups))?)
    }

    /// Gives each of `calls` its story.
    pub async fn add_stories(&self, calls: &mut [CallView]) -> Result<(), StoreError> {
        for calls in calls.chunks_mut(STORIES_AT_ONCE) {
            let ids = calls.iter().map(|call| call.id.clone()).collect();
            let stories = patiently(self.ledger.store.stories(ids)).await?;
            for (call, story) in calls.iter_mut().zip(stories) {
                call.story = story;
            }
        }
        Ok(())
    }

    /// The call, with its output and its story.
    pub async fn find(&self, call_id: &str) -> Result<CallView, Refusal> {
        self.view(&self.find_call(call_id).await?).await
    }

    /// The text of the contract that a call ran under.
    pub async fn contract_of(&self, call: &CallView) -> Result<Option<RawJson>, StoreError> {
        let Some(digest) = &call.contract_digest else {
            return Ok(None);
        };
        Ok(patiently(self.ledger.store.contract(digest))
            .await?
            .map(|kept| kept.text))
    }

    /// Gives the call as it then stands. An approved call is sent by a process that serves.
    pub async fn decide(
        &self,
        call_id: &str,
        action: Action,
        decision: Decision,
    ) -> Result<CallView, Refusal> {
        let admitted_at = self.find_call(call_id).await?.intent().at;
        self.decide_on(call_id, admitted_at, action, decision).await
    }

    /// As [`Engine::decide`], unless the call has been made again since it was seen with this
    /// [`CallView::admitted_at`], perhaps with other arguments.
    pub async fn decide_on(
        &self,
        call_id: &str,
        admitted_at: Millis,
        action: Action,
        decision: Decision,
    ) -> Result<CallView, Refusal> {
        self.view(
            &self
                .apply_decision(call_id, admitted_at, action, decision)
                .await?,
        )
        .await
    }

    pub(crate) async fn apply_decision(
        &self,
        call_id: &str,
        admitted_at: Millis,
        action: Action,
        decision: Decision,
    ) -> Result<Call, Refusal> {
        let is_approval = matches!(action, Action::Approve);
        let decided = self.ledger.transact(Scope::call(call_id), |transaction| {
            let call = transaction
                .call(call_id)
                .ok_or_else(|| no_such_call(call_id))?;
            if call.intent().at != admitted_at && !call.is_damaged() {
                let why = "The call has been made again since you saw it. Look at it anew.";
                return Err(Refusal::from(WrongState(why.into())));
            }
            match action {
                Action::Approve => decision
                    .by
                    .may_approve(call.intent().gate.as_ref(), &call.intent().subject)?,
                Action::Deny => {}
                Action::Resolve { .. } | Action::Release => {
                    self.may_settle(&decision.by, &CallView::of(call))?
                }
            }
            transaction.apply(call_id, Input::Operator(action.clone(), decision.clone()))?;
            transaction
                .call(call_id)
                .cloned()
                .ok_or_else(|| no_such_call(call_id))
        });
        let mut call = decided.await?.value?;
        if is_approval {
            self.work_due.notify_one();
            let goes_on = |call: &Call| {
                let is_approved = call.status() == Status::Pending && !call.state().needs_person();
                is_approved || call.state().is_underway()
            };
            call = self
                .ledger
                .wait_while(call, APPROVAL_PATIENCE, self.abandoned.cancelled(), goes_on)
                .await;
        }
        Ok(call)
    }

    pub(super) async fn find_call(&self, call_id: &str) -> Result<Call, Refusal> {
        if let Some(call) = self.ledger.find(call_id).await? {
            return Ok(call);
        }
        self.flush().await;
        self.ledger
            .find(call_id)
            .await?
            .ok_or_else(|| no_such_call(call_id))
    }

    async fn view(&self, call: &Call) -> Result<CallView, Refusal> {
        let mut view = CallView::of(call);
        self.add_stories(std::slice::from_mut(&mut view)).await?;
        Ok(view)
    }
}

/// Also for a call that the asker may not know of.
pub fn no_such_call(id: &str) -> Refusal {
    Refusal::NotFound(format!(
        "There is no call {:?} in this ledger.",
        clip(id, 64)
    ))
}
