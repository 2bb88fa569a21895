//! The steps that need no ledger: find the tool, parse, validate and bind.

use std::sync::Arc;

use interlock_contract::{OnUnknown, Tool};
use interlock_json::{WriteJson, clip};

use super::{Job, parse};
use crate::audit::KEPT_BYTES;
use crate::world::millis;
use crate::{ArgumentText, Call, CallRequest, Engine, Problem};

impl Engine {
    /// The call's record, and its job. Without a job, the record is already refused.
    pub(super) fn prepare(&self, request: CallRequest) -> (Call, Option<Job>) {
        let generation = self.generation();
        let limits = &generation.catalog.limits;
        let (id, now) = (self.world.new_id(), self.now());
        let found = generation.tool(&request.caller.agent, &request.tool);
        let accepted = found.clone().and_then(|tool| {
            let given = parse::arguments(&request, &tool.contract, limits)?;
            let variables = || request.caller.variables(&id, &tool.contract.name);
            Ok((
                tool,
                tool.contract.accept(given, limits.argument_depth, variables).map_err(Problem::rejected)?,
            ))
        });

        let kept = match (&accepted, &request.arguments) {
            (Ok((_, arguments)), _) => arguments.given().to_raw(),
            (Err(_), ArgumentText::Text(text)) => clip(text, KEPT_BYTES).to_raw(),
            (Err(_), ArgumentText::Unreadable(_)) => "".to_raw(),
        };
        let mut call = Call::received(id, &request.caller, &clip(&request.tool, 256), kept, now);
        if let Ok(tool) = found {
            note_contract(&mut call, &tool.contract);
        }
        match accepted {
            Ok((tool, arguments)) => {
                call.bound = Some(arguments.bound()).filter(|bound| !bound.is_empty()).map(WriteJson::to_raw);
                call.warnings = arguments.warnings().to_vec();
                let CallRequest { caller, meta, .. } = request;
                (
                    call,
                    Some(Job {
                        tool: tool.clone(),
                        arguments: Arc::new(arguments),
                        caller,
                        meta,
                        max_reply_bytes: limits.reply_bytes,
                    }),
                )
            }
            Err(problem) => {
                call.refuse(problem, now);
                (call, None)
            }
        }
    }
}

fn note_contract(call: &mut Call, contract: &Tool) {
    call.effect = Some(contract.effect);
    call.contract_version.clone_from(&contract.version);
    call.contract_digest = Some(contract.digest.clone());
    call.holds_unknown = !matches!(contract.on_unknown, OnUnknown::Report);
    call.window_ms = millis(contract.idempotency.window);
}
