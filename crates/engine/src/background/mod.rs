//! What a serving process does for the ledger as a whole. Any number may do it at once.

mod notices;
mod prune;
mod sweep;
mod take_up;

use crate::engine::Engine;

impl Engine {
    /// Until the engine drains: sends approved calls, recovers those of processes that died, tells
    /// the webhook, and prunes old calls.
    pub fn start_background_work(&self) {
        let engine = self.clone();
        tokio::spawn(async move {
            let work =
                async { tokio::join!(engine.sweep(), engine.prune(), engine.follow_hints()) };
            engine.closing.run_until_cancelled(work).await;
        });
    }

    async fn follow_hints(&self) {
        loop {
            let hint = self.ledger.store.hint().await;
            self.ledger.hint(&hint.call);
            if hint.is_work {
                self.work_due.notify_one();
            }
        }
    }
}
