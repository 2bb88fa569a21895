//! The seam through which a team hears that a call needs a person.

use std::sync::Arc;

use async_trait::async_trait;
use interlock_json::{ObjectWriter, RawJson};

use crate::ledger::notice;
use crate::{Call, Engine, Status, Veil, format_time};

#[async_trait]
pub trait Herald: Send + Sync + 'static {
    /// `id` is the same on each try. It ends within ten seconds, and an error says why it must be tried again.
    async fn announce(&self, id: &str, event: RawJson) -> Result<(), String>;
}

/// Attached to a generation whose catalog has a webhook.
#[derive(Default)]
pub struct Heralds(pub Option<Arc<dyn Herald>>);

impl Engine {
    pub(crate) async fn announce(&self, seen: Call) {
        let Ok((Some(claimed), call)) = self.ledger.update(seen.lookup(), notice::claim).await
        else {
            return;
        };
        let (kind, need) = match call.status {
            Status::Pending => ("call.pending", "waits for approval"),
            _ => ("call.unknown", "may have run, and waits to be resolved"),
        };
        let generation = self.generation();
        let event = ObjectWriter::new()
            .field("version", 1)
            .field("type", kind)
            .field("timestamp", format_time(claimed.since))
            .field(
                "text",
                format!("The call {} to {} {need}.", call.id, call.tool),
            )
            .field("call", call.veiled(&generation, Veil::Whole).overview());
        let herald = generation.derived(|_| Heralds::default()).0.clone();
        drop(generation);
        let delivered = match herald {
            Some(herald) => {
                herald
                    .announce(&format!("{}-{}", call.id, claimed.since), event.finish())
                    .await
            }
            None => Ok(()),
        };
        let is_delivered = delivered
            .inspect_err(|why| {
                tracing::warn!(
                    "the webhook did not take the notice of call {}: {why}",
                    call.id
                )
            })
            .is_ok();
        drop(self.ledger.update(call.lookup(), move |call, now| {
            notice::conclude(call, claimed, is_delivered, now)
        }));
    }
}
