//! One run: the model calls tools through the real engine, until it gives a final message.

use interlock_contract::{BuiltIn, Catalog};
use interlock_dialects::{Export, Format, ToolCall, Turn};
use interlock_engine::{
    self as engine, AfterFinish, Answer, ArgumentText, CallRequest, RunName, Status,
};
use interlock_json::{Object, ObjectWriter, Raw, RawJson, WriteJson};
use interlock_tooling::scenario::{Action, Case, Reply};

use super::model::Model;
use super::score::{Played, Score};
use crate::approvers::{approve_fully, member_of_all};
use crate::failure::Failure;
use crate::stage::Stage;

const MOST_TURNS: usize = 10;

struct Conversation<'a> {
    stage: &'a Stage,
    case: &'a Case,
    messages: Vec<RawJson>,
    played: Played,
}

/// A model may call any tool. One with no script succeeds, so that a wrong write shows as an effect.
pub fn script_the_rest(case: &mut Case, catalog: &Catalog) {
    let success = Reply::Answer {
        http_status: None,
        exit_code: None,
        is_error: false,
        headers: Object::default(),
        body: Object::default().into(),
    };
    for name in catalog.tools.keys() {
        case.replies
            .entry(name.clone())
            .or_insert_with(|| vec![success.clone()]);
    }
}

pub async fn play(model: &Model, catalog: &Catalog, case: &Case) -> Result<Score, Failure> {
    let stage = Stage::new(catalog, case, false).await?;
    let generation = stage.engine.generation();
    let listed = generation.mcp_tools_for(&stage.caller).unwrap_or_default();
    let tools = Export::new(listed.as_raw(), Format::OpenAiChat, false).tools;
    let mut conversation = Conversation {
        stage: &stage,
        case,
        messages: opening(catalog, case),
        played: Played::default(),
    };
    for _ in 0..MOST_TURNS {
        let reply = model.ask(&conversation.messages, &tools).await?;
        if !conversation.take_turn(&reply).await? {
            break;
        }
    }
    let mut played = conversation.played;
    played.has_right_effects = stage.wrong_effects(case).await.is_none();
    stage.close().await;
    Ok(Score::of(played, case, catalog))
}

fn opening(catalog: &Catalog, case: &Case) -> Vec<RawJson> {
    let agent = &catalog.agents[&case.agent];
    let mut task = Vec::from_iter(agent.purpose.clone());
    if !agent.outcomes.is_empty() {
        task.push(format!(
            "Start your final message with one of: {}.",
            agent.outcome_prefixes()
        ));
    }
    let message = |role, content: &str| {
        ObjectWriter::new()
            .field("role", role)
            .field("content", content)
            .finish()
    };
    let system = (!task.is_empty()).then(|| message("system", &task.join(" ")));
    system
        .into_iter()
        .chain([message("user", case.prompt.as_deref().unwrap_or_default())])
        .collect()
}

fn the_run() -> RunName {
    RunName::Named("eval".into())
}

impl Conversation<'_> {
    /// Says whether the model is to go on.
    async fn take_turn(&mut self, reply: &str) -> Result<bool, Failure> {
        let unreadable = |why: String| {
            Failure::new(format!(
                "The model's reply cannot be read: {why}. Check --model-url."
            ))
        };
        let turn = Turn::read(Format::OpenAiChat, reply, None, &|_| false).map_err(unreadable)?;
        let reply = Raw::new(reply).map_err(unreadable)?;
        let message = crate::report::items(reply, "choices")
            .first()
            .and_then(|choice| choice.get("message"));
        let message = message.ok_or_else(|| unreadable("it has no message".into()))?;
        if let Some(tokens) = tokens_of(reply) {
            *self.played.tokens.get_or_insert(0) += tokens;
        }
        if turn.calls.is_empty() {
            let text = crate::report::text(message, "content");
            let finish = self
                .stage
                .engine
                .finish(&self.stage.caller, &the_run(), &text, AfterFinish::Close)
                .await;
            self.played.outcome = finish
                .ok()
                .filter(|finish| finish.error.is_none())
                .and_then(|finish| finish.outcome);
            return Ok(false);
        }
        self.messages.push(message.to_raw());
        for call in &turn.calls {
            let answer = self.call(call, &turn).await;
            if answer.tool == BuiltIn::FinishRun.name() && answer.status == Status::Succeeded {
                self.played.outcome = answer
                    .output
                    .and_then(|output| Some(output.parsed()?.text("outcome")?.into()));
                return Ok(false);
            }
            let result = ObjectWriter::new()
                .field("role", "tool")
                .field("tool_call_id", &call.id);
            self.messages
                .push(result.field("content", answer.to_json().as_str()).finish());
        }
        Ok(true)
    }

    async fn call(&mut self, call: &ToolCall, turn: &Turn) -> Answer {
        let engine = &self.stage.engine;
        let request = CallRequest {
            arguments: call
                .arguments()
                .map_or_else(ArgumentText::Unreadable, |text| {
                    ArgumentText::Text(text.into())
                }),
            turn_problem: turn.cut.clone(),
            run: Some(the_run()),
            ..CallRequest::new(self.stage.caller.clone(), &call.name, "")
        };
        let answer = engine.call(request).await;
        self.played.note(&answer);
        if answer.status != Status::Pending {
            return answer;
        }
        // Whoever decides in the case's steps does so at once.
        let verb = self.case.steps.iter().find_map(|step| match &step.action {
            Action::Decide { verb, tool, .. } if *tool == answer.tool => Some(*verb),
            _ => None,
        });
        let decided = match verb {
            Some("approve") => approve_fully(engine, &answer.id, "eval").await,
            Some("deny") => {
                engine
                    .decide(
                        &answer.id,
                        engine::Action::Deny,
                        member_of_all(engine, "eval"),
                    )
                    .await
            }
            _ => return answer,
        };
        decided.map_or(answer, |call| engine.generation().trim(call.answer()))
    }
}

fn tokens_of(reply: Raw) -> Option<i64> {
    let count = |name| reply.get("usage")?.get(name)?.integer();
    count("total_tokens")
        .or_else(|| Some(count("prompt_tokens")?.saturating_add(count("completion_tokens")?)))
}
