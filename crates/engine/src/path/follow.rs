//! Asks a read tool whether the work that a backend has accepted has ended.

use std::sync::Arc;
use std::time::Duration;

use interlock_contract::{Follow, Next, Tool};
use interlock_json::{RawJson, clip};
use interlock_ledger::{Call, CommitError, Input, Output, Problem, Sighting, State, code};
use tokio::time::Instant;

use super::own_read::{OwnRead, Said};
use crate::engine::Engine;
use crate::generation::Generation;
use crate::ledger::Scope;
use crate::trim::trim;
use crate::variables::{self, with_reply};

/// How much of the read's result the error of a failed call repeats.
const QUOTED_BYTES: usize = 2000;

impl Engine {
    /// Asks whenever it is time to, until the call has ended or `deadline` has come. Any gateway's
    /// sweep goes on from there. Gives the call as it was last seen.
    pub(crate) async fn follow(
        &self,
        generation: &Arc<Generation>,
        mut call: Call,
        deadline: Instant,
    ) -> Call {
        while let State::Following { next_at, .. } = *call.state() {
            let left = deadline.saturating_duration_since(Instant::now());
            let pause = Duration::from_millis((next_at - self.ledger.now()).max(0).unsigned_abs());
            if left.is_zero() || self.closing.is_cancelled() {
                break;
            }
            if !pause.is_zero() {
                let version = call.version;
                let is_unchanged = |newer: &Call| newer.version == version;
                let stopping = self.closing.cancelled();
                call = self
                    .ledger
                    .wait_while(call, pause.min(left), stopping, is_unchanged)
                    .await;
                continue;
            }
            match self.ask_if_ended(generation, &call).await {
                Some(newer) => call = newer,
                None => break,
            }
        }
        call
    }

    /// Asks once, if it is time to. `None` if that has to be left to a later sweep or another gateway.
    pub(crate) async fn ask_if_ended(
        &self,
        generation: &Arc<Generation>,
        call: &Call,
    ) -> Option<Call> {
        let asked = self.ask_once(generation, call).await;
        asked.unwrap_or_else(|error| {
            tracing::warn!("call {} could not be followed: {error}", call.id);
            None
        })
    }

    /// `None` if this process cannot ask the backend that accepted it.
    async fn ask_once(
        &self,
        generation: &Arc<Generation>,
        seen: &Call,
    ) -> Result<Option<Call>, CommitError> {
        let tool = generation.any_tool(&seen.intent().tool);
        let tool = tool.filter(|tool| seen.terms().destination.as_ref() == Some(&tool.destination));
        let Some((contract, follow)) =
            tool.and_then(|tool| Some((&tool.contract, tool.contract.follow.as_ref()?)))
        else {
            return Ok(None);
        };
        let claiming = self
            .ledger
            .transact(Scope::known_call(seen), |transaction| {
                let before = transaction.call(&seen.id)?.version;
                transaction.offer(&seen.id, Input::ClaimFollowing);
                let call = transaction.call(&seen.id)?;
                Some((call.clone(), call.version > before))
            });
        let Some((call, is_claimed)) = claiming.await?.value else {
            return Ok(None);
        };
        let (State::Following { arguments, .. }, true) = (call.state(), is_claimed) else {
            return Ok(Some(call));
        };
        let sighting = self
            .look(generation, contract, follow, &call, arguments.clone())
            .await;
        let recording = self
            .ledger
            .transact(Scope::known_call(&call), |transaction| {
                transaction.offer(&call.id, Input::Sighted(sighting.clone()));
                transaction.call(&call.id).cloned()
            });
        Ok(recording.await?.value)
    }

    async fn look(
        &self,
        generation: &Arc<Generation>,
        contract: &Tool,
        follow: &Follow,
        call: &Call,
        arguments: RawJson,
    ) -> Sighting {
        let read = OwnRead {
            generation,
            caller: &call.intent().caller(),
            owner: contract,
            read: &follow.read,
            is_counted: true,
            is_audited: false,
        };
        let Ok(said) = Said::of(generation, self.read_for(read, arguments).await) else {
            return Sighting::NoEnd;
        };
        let of_call = variables::of_call(call, contract, self.ledger.now());
        let variables = with_reply(of_call.clone(), said.seen());
        let is_done = follow.done.holds(&variables) == Ok(true);
        let has_failed = follow
            .failed
            .iter()
            .any(|failed| failed.holds(&variables) == Ok(true));
        match (is_done, has_failed) {
            (true, false) => {
                let (output, unshaped_because) = said.shaped(follow.result.as_ref(), of_call);
                let unshaped = |_| {
                    format!(
                        "This is {}'s own result, since `result` has no value.",
                        follow.read.tool
                    )
                };
                Sighting::Done {
                    output,
                    warning: unshaped_because.map(unshaped),
                }
            }
            (false, true) => Sighting::Failed(failure(generation, contract, said.output)),
            // A reply that says both cannot be relied on.
            _ => Sighting::NoEnd,
        }
    }
}

fn failure(generation: &Generation, contract: &Tool, mut said: Option<Output>) -> Problem {
    let omit = generation.omitted_from(contract);
    if !omit.is_empty() {
        said = said.and_then(|output| trim(&output, &omit).output);
    }
    let mut why = "The tool accepted it, and the work then failed".to_owned();
    if let Some(said) = said {
        let text = generation.secrets.mask(said.result().as_str());
        why = format!("{why}: {}", clip(&text, QUOTED_BYTES));
    }
    Problem::failed(code::NOT_APPLIED, Next::Stop, &why)
}
