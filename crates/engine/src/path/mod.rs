//! The one path of a call, whichever door it came in by.

mod admission;
mod classify;
mod dispatch;
mod drive;
mod parse;
mod prepare;
mod twin;

use std::sync::Arc;

use interlock_contract::Arguments;
use interlock_json::RawJson;
use scopeguard::ScopeGuard;

use crate::ledger::operation::RequestNames;
use crate::ledger::outcome::{self, Verdict};
use crate::{Answer, Call, CallRequest, Caller, Engine, Problem, Registered};

/// A call whose arguments its contract has accepted.
#[derive(Clone)]
struct Job {
    tool: Registered,
    arguments: Arc<Arguments>,
    caller: Caller,
    meta: Option<RawJson>,
    max_reply_bytes: usize,
}

impl Engine {
    /// Holds a call to its contract, and answers it.
    ///
    /// Dropping the future tells the engine that the caller has gone. A read then stops, and a write
    /// goes on to its recorded end.
    pub async fn call(&self, request: CallRequest) -> Answer {
        let names = request.request_key.as_ref().map(|key| RequestNames::new(&request.caller, key));
        let (call, job) = self.prepare(request);
        let permit = match self.enter() {
            Ok(permit) => permit,
            Err(problem) => return self.turn_away(call, problem).await,
        };
        match job {
            Some(job) if names.is_none() && !call.is_write() => self.read(call, &job).await,
            None if names.is_none() => self.conclude(call).await,
            job => self.through_ledger(call, job, names, permit).await,
        }
    }

    /// A read that no rule needs to see. It is audited afterwards, off the caller's path.
    async fn read(&self, mut call: Call, job: &Job) -> Answer {
        outcome::begin_send(&mut call, self.now());
        let id = call.id.clone();
        let unanswered = scopeguard::guard(call, |mut call| {
            outcome::record(
                &mut call,
                1,
                Verdict::Unknown { why: "Its caller left before the tool answered".into() },
                self.now(),
            );
            self.audit.record_now(call);
        });
        let (verdict, _) = job.send(&id).await;
        let mut call = ScopeGuard::into_inner(unanswered);
        outcome::record(&mut call, 1, verdict, self.now());
        self.conclude(call).await
    }

    async fn turn_away(&self, mut call: Call, problem: Problem) -> Answer {
        if !call.is_settled() {
            call.refuse(problem, self.now());
        }
        self.conclude(call).await
    }

    /// Answers a call that ended outside any transaction.
    async fn conclude(&self, call: Call) -> Answer {
        let answer = Answer::of(&call);
        self.audit.record(call).await;
        answer
    }
}
