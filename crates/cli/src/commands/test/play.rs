//! One case, on the real engine with a ledger of its own. Unless it is live, no wait takes any time.

use std::collections::HashMap;
use std::time::Duration;

use interlock_contract::Catalog;
use interlock_engine::{self as engine, AfterFinish, CallRequest, RunName, Status};
use interlock_json::{Json, RawJson, WriteJson, clip};
use interlock_tooling::scenario::{Action, Case, Step};

use crate::approvers::{approve_fully, member_of_all};
use crate::failure::Failure;
use crate::stage::{Stage, has};
use crate::trial::own_runtime;

/// Longer than any retry or reconciling goes on. The rest of a wait is skipped at once.
const BUSY: Duration = Duration::from_secs(900);

/// A case, and where and why it failed if it did.
pub(super) type Played = (Case, Option<String>);

struct Player<'a> {
    stage: &'a Stage,
    catalog: &'a Catalog,
    live: bool,
    /// By tool, its latest call that was not refused.
    latest: HashMap<String, String>,
}

/// Gives where and why the case failed, if it did.
pub(super) fn play(catalog: &Catalog, case: &Case, live: bool) -> Result<Option<String>, Failure> {
    own_runtime(!live)?.block_on(async {
        let stage = Stage::new(catalog, case, live).await?;
        let mut player = Player {
            stage: &stage,
            catalog,
            live,
            latest: HashMap::new(),
        };
        let mut failure = None;
        for step in &case.steps {
            if let Err(why) = player.take(step).await {
                failure = Some(format!("{}: {why}", step.at));
                break;
            }
        }
        if let Some(tool) = stage.tool_without_script() {
            let cure = "Add one under `replies`, or use --live.";
            failure = Some(format!(
                "{}: {tool} was called, and has no reply. {cure}",
                case.at
            ));
        }
        if failure.is_none() {
            failure = stage
                .wrong_effects(case)
                .await
                .map(|why| format!("{}: {why}", case.at));
        }
        stage.close().await;
        Ok(failure)
    })
}

impl Player<'_> {
    async fn take(&mut self, step: &Step) -> Result<(), String> {
        let mut answer = self.act(&step.action).await?.parse().unwrap_or_default();
        let said = answer
            .pointer("/error/message")
            .map(|message| format!(" ({})", message.to_plain_text()))
            .unwrap_or_default();
        let code = answer.pointer("/error/code").cloned().unwrap_or_default();
        answer
            .as_object_mut()
            .into_iter()
            .for_each(|answer| answer.insert("error", code.clone()));
        let found = |key: &str| answer.get(key).unwrap_or(&Json::Null);
        match step
            .expect
            .members()
            .iter()
            .find(|(key, wanted)| !has(found(key), wanted))
        {
            Some((key, wanted)) => Err(format!(
                "{key} should be {}, and is {}{said}",
                wanted.to_raw(),
                clip(found(key).to_raw().as_str(), 600)
            )),
            None => Ok(()),
        }
    }

    async fn act(&mut self, action: &Action) -> Result<RawJson, String> {
        let (engine, run) = (&self.stage.engine, RunName::Named("scenario".into()));
        match action {
            Action::Call {
                tool,
                arguments,
                stop_reason,
            } => {
                let request = CallRequest::new(self.stage.caller.clone(), tool, arguments);
                let answer = engine
                    .call(CallRequest {
                        run: Some(run),
                        stop_reason: stop_reason.clone(),
                        ..request
                    })
                    .await;
                self.latest.extend(
                    (answer.status != Status::Refused)
                        .then(|| (answer.tool.clone(), answer.id.clone())),
                );
                Ok(answer.to_json())
            }
            Action::Finish(message) => Ok(engine
                .finish(&self.stage.caller, &run, message, AfterFinish::Close)
                .await
                .map_err(|error| error.0)?
                .to_json()),
            Action::SetFacts(changed) => {
                self.stage.facts.set(changed);
                Ok(RawJson::default())
            }
            Action::Look(tool) => {
                let answer = engine.result(
                    &self.stage.caller,
                    self.latest_of(tool)?,
                    Duration::ZERO,
                    None,
                );
                Ok(answer.await.map_err(|why| why.to_string())?.to_json())
            }
            Action::Withdraw(tool) => {
                let answer = engine.withdraw_own(&self.stage.caller, self.latest_of(tool)?);
                Ok(answer.await.map_err(|why| why.to_string())?.to_json())
            }
            Action::Wait(time) => {
                tokio::time::sleep(if self.live { *time } else { BUSY.min(*time) }).await;
                if !self.live {
                    tokio::time::advance(time.saturating_sub(BUSY)).await;
                }
                Ok(RawJson::default())
            }
            Action::Decide {
                verb,
                tool,
                happened,
            } => {
                let id = self.latest_of(tool)?;
                let decision = member_of_all(engine, "scenario");
                let decided = match *verb {
                    "approve" => approve_fully(engine, id, "scenario").await,
                    "deny" => engine.decide(id, engine::Action::Deny, decision).await,
                    "release" => engine.decide(id, engine::Action::Release, decision).await,
                    "resolve" => {
                        engine
                            .decide(
                                id,
                                engine::Action::Resolve {
                                    happened: *happened,
                                    result: None,
                                },
                                decision,
                            )
                            .await
                    }
                    _ => engine.roll_back(id, decision).await.map(|(call, _)| call),
                };
                let mut call = decided.map_err(|refusal| refusal.to_string())?;
                while call.is_underway() {
                    tokio::time::sleep(Duration::from_millis(100)).await;
                    call = engine
                        .find(id)
                        .await
                        .map_err(|refusal| refusal.to_string())?;
                }
                Ok(engine.generation().trim(call.answer()).to_json())
            }
        }
    }

    fn latest_of(&self, tool: &str) -> Result<&str, String> {
        match self.latest.get(self.catalog.name_of(tool)) {
            Some(id) => Ok(id),
            None => Err(format!("no call of {tool} stands to be decided on")),
        }
    }
}
