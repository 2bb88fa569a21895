//! Making and lifting pauses.

use interlock_ledger::{
    Decision, Entry, EntryKind, EventKind, MOST_ENTRIES, Millis, Pause, PauseScope, StoreError,
    millis,
};

use crate::engine::Engine;
use crate::ledger::patiently;
use crate::pauses::decode;
use crate::refusal::Refusal;

/// Leaves room for those that other gateways make at the same moment.
const MOST_PAUSES: usize = MOST_ENTRIES / 2;

impl Engine {
    /// The pauses that hold, newest first.
    pub async fn pauses(&self) -> Result<Vec<Pause>, StoreError> {
        self.pauses.read_anew().await
    }

    /// The one with this id, if it holds.
    pub async fn find_pause(&self, id: &str) -> Result<Pause, Refusal> {
        let mut pauses = self.pauses().await?.into_iter();
        pauses
            .find(|pause| pause.id == id)
            .ok_or_else(no_such_pause)
    }

    /// Those that were lifted within the catalog's `retention`, newest first.
    pub async fn lifted_pauses(&self) -> Result<Vec<Pause>, StoreError> {
        let entries = self.entries(EntryKind::LiftedPause, None).await?;
        Ok(entries.iter().map(decode).collect())
    }

    /// It holds here at once, and on every other gateway within a second.
    pub async fn pause(&self, scope: PauseScope, decision: Decision) -> Result<Pause, Refusal> {
        let scope = self.checked_against_catalog(scope)?;
        if self.pauses().await?.len() >= MOST_PAUSES {
            let why = format!("There are {MOST_PAUSES} pauses already. Lift some first.");
            return Err(Refusal::WrongState(why));
        }
        let pause = Pause {
            id: self.new_call_id(),
            scope,
            made: decision.event(EventKind::Paused, self.ledger.now()),
            lifted: None,
        };
        self.keep_pause(&pause, EntryKind::Pause, Millis::MAX)
            .await?;
        Ok(pause)
    }

    /// What waited for it goes on.
    pub async fn lift(&self, mut pause: Pause, decision: Decision) -> Result<Pause, Refusal> {
        let now = self.ledger.now();
        pause.lifted = Some(decision.event(EventKind::Lifted, now));
        let kept_until = now.saturating_add(millis(self.generation().catalog.retention));
        self.keep_pause(&pause, EntryKind::LiftedPause, kept_until)
            .await?;
        self.work_due.notify_one();
        Ok(pause)
    }

    /// See [`interlock_ledger::Store::entries`].
    pub async fn entries(
        &self,
        kind: EntryKind,
        key: Option<String>,
    ) -> Result<Vec<Entry>, StoreError> {
        patiently(self.ledger.store.entries(kind, key)).await
    }

    /// See [`interlock_ledger::Store::put_entry`].
    pub async fn put_entry(&self, entry: Entry) -> Result<(), StoreError> {
        patiently(self.ledger.store.put_entry(entry)).await
    }

    async fn keep_pause(
        &self,
        pause: &Pause,
        kind: EntryKind,
        expires_at: Millis,
    ) -> Result<(), StoreError> {
        let record = serde_json::to_string(pause).map_err(|error| StoreError(error.to_string()))?;
        let key = pause.id.clone();
        self.put_entry(Entry {
            kind,
            key,
            expires_at,
            record,
        })
        .await?;
        self.pauses().await.map(drop)
    }

    /// A misspelt name would stop nothing, and look as if it did.
    fn checked_against_catalog(&self, mut scope: PauseScope) -> Result<PauseScope, Refusal> {
        let generation = self.generation();
        let catalog = &generation.catalog;
        if catalog.tools.is_empty() {
            return Ok(scope);
        }
        let unfit = |why: String| Err(Refusal::Unfit(format!("Nothing was paused: {why}.")));
        if let Some(agent) = scope
            .agent
            .as_ref()
            .filter(|name| !catalog.agents.contains_key(*name))
        {
            return unfit(format!(
                "there is no agent {agent:?}. The catalog has: {}",
                catalog.agent_names()
            ));
        }
        if let Some(name) = &scope.tool {
            match generation.any_contract(name) {
                None => return unfit(format!("the catalog has no tool {name:?}")),
                Some(tool) if !tool.is_write() && !scope.reads => {
                    return unfit(format!(
                        "{name} is a read. Pause reads too, if that is meant"
                    ));
                }
                Some(tool) => scope.tool = Some(tool.name.clone()),
            }
        }
        Ok(scope)
    }
}

/// Also for a pause that the asker may not know of.
pub fn no_such_pause() -> Refusal {
    Refusal::NotFound("No pause with this id holds. It may have been lifted.".into())
}
