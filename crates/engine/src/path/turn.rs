//! The calls that a model made in one turn.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use interlock_ledger::Status;
use scopeguard::ScopeGuard;

use crate::answer::Answer;
use crate::engine::Engine;
use crate::generation::Generation;
use crate::request::CallRequest;

const READS_AT_ONCE: usize = 16;

impl Engine {
    /// Answers the calls in their order. Reads that stand together run together, and anything else
    /// runs alone, so that a read sees the writes before it and none after.
    pub async fn call_in_turn(
        &self,
        generation: &Arc<Generation>,
        requests: Vec<CallRequest>,
    ) -> Vec<Answer> {
        // A read whose rules look at earlier calls must wait for them too.
        let runs_alone = |request: &CallRequest| {
            let contract = generation.contract(&request.caller.agent, &request.tool);
            contract.is_none_or(|tool| tool.is_write() || tool.reads_history())
        };
        let mut answers = scopeguard::guard(Vec::new(), |answers| {
            self.note_lost_answers(generation, &answers)
        });
        let mut requests = requests.into_iter().peekable();
        while let Some(first) = requests.next() {
            let mut group = vec![first];
            while !runs_alone(&group[0])
                && let Some(read) = requests.next_if(|next| !runs_alone(next))
            {
                group.push(read);
            }
            let calls: Vec<_> = group
                .into_iter()
                .map(|request| self.call_on(generation, request))
                .collect();
            let answered: Vec<_> = stream::iter(calls).buffered(READS_AT_ONCE).collect().await;
            answers.extend(answered);
        }
        ScopeGuard::into_inner(answers)
    }

    /// A caller that leaves gets no answer at all, so its repeat must join what has run.
    fn note_lost_answers(&self, generation: &Generation, answers: &[Answer]) {
        for answer in answers {
            let contract = generation.any_contract(&answer.tool);
            if answer.status != Status::Refused
                && contract.is_some_and(|tool| tool.is_keyless_write())
            {
                self.never_received(&answer.id);
            }
        }
    }
}
