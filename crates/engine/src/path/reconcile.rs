//! Asks a read tool whether a write took effect.

use interlock_json::WriteJson;
use interlock_ledger::Finding;

use super::own_read::{OwnRead, Said};
use crate::engine::Engine;
use crate::job::Job;
use crate::variables::{arguments_of, with_reply};

impl Engine {
    pub(super) async fn ask_what_happened(&self, job: &Job, call_id: &str) -> Finding {
        let finding = self.reconcile(job, call_id).await;
        finding.unwrap_or_else(Finding::NoAnswer)
    }

    /// Fails with the reason why the read has said nothing.
    async fn reconcile(&self, job: &Job, call_id: &str) -> Result<Finding, String> {
        let contract = &job.tool.contract;
        let reconcile = contract.reconcile().ok_or("there is no such read")?;
        let variables = job.variables(call_id, self.ledger.now());
        let arguments = arguments_of(&reconcile.read, &variables)?;
        let read = OwnRead {
            generation: &job.generation,
            caller: &job.caller,
            owner: contract,
            read: &reconcile.read,
            is_audited: true,
            is_counted: true,
        };
        let said = Said::of(
            &job.generation,
            self.read_for(read, arguments.to_raw()).await,
        )?;
        let with_result = with_reply(variables.clone(), said.seen());
        match reconcile.happened.holds(&with_result) {
            Ok(true) => {}
            Ok(false) => return Ok(Finding::DidNot),
            Err(why) => return Err(format!("`happened` could not be evaluated: {why}")),
        }
        // That it happened stands even if its result cannot be reshaped.
        let (output, unshaped_because) = said.shaped(reconcile.result.as_ref(), variables);
        Ok(Finding::Happened {
            output,
            unshaped_because,
        })
    }
}
