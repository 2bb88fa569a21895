//! Asks a backend about a recorded call, in the ways that its contract gives.

use interlock_contract::{Expression, FollowUp, Tool};
use interlock_json::{Json, WriteJson};

use crate::engine::Engine;
use crate::path::{OwnRead, Said};
use crate::variables::{self, arguments_of, with_reply};

impl Engine {
    /// What the contract's `drill.count` gives now. An error says why it gives nothing.
    pub async fn count_effects(&self, call_id: &str) -> Result<i64, String> {
        let counted = self.probe(call_id, |tool| {
            tool.effect_count
                .as_ref()
                .map(|count| (&count.read, &count.value))
        });
        let counted = counted.await?.to_raw();
        counted
            .as_raw()
            .integer()
            .ok_or_else(|| "`value` gives no whole number".into())
    }

    /// What the contract's reconciling read says now.
    pub async fn says_it_happened(&self, call_id: &str) -> Result<bool, String> {
        let said = self.probe(call_id, |tool| {
            tool.reconcile().map(|how| (&how.read, &how.happened))
        });
        match said.await? {
            Json::Bool(happened) => Ok(happened),
            _ => Err("`happened` gives neither true nor false".into()),
        }
    }

    async fn probe(
        &self,
        call_id: &str,
        question: impl Fn(&Tool) -> Option<(&FollowUp, &Expression)>,
    ) -> Result<Json, String> {
        let generation = self.generation();
        let call = self
            .find_call(call_id)
            .await
            .map_err(|refusal| refusal.to_string())?;
        let owner = generation
            .any_contract(&call.intent().tool)
            .ok_or("there is no such tool")?;
        let (read, value) = question(owner).ok_or("the contract names no such read")?;
        let variables = variables::of_call(&call, owner, self.ledger.now());
        let arguments = arguments_of(read, &variables)?;
        let own = OwnRead {
            generation: &generation,
            caller: &call.intent().caller(),
            owner,
            read,
            is_audited: false,
            is_counted: false,
        };
        let answer = self.read_for(own, arguments.to_raw()).await;
        let said = Said::of(&generation, answer)
            .map_err(|code| format!("{} ended with {code}", read.tool))?;
        value.value(&with_reply(variables, said.seen()))
    }
}
