//! Tells the webhook of calls.

use interlock_contract::EventType;
use interlock_json::{ObjectWriter, RawJson};
use interlock_ledger::{Call, CommitError, Input, Notice, format_time};

use crate::engine::Engine;
use crate::generation::Generation;
use crate::ledger::Scope;
use crate::redact::Redaction;
use crate::view::CallView;

impl Engine {
    /// Says whether this process has made a try.
    pub(super) async fn post_notice(&self, id: &str) -> Result<bool, CommitError> {
        let Some(notifier) = self.generation().notifier.clone() else {
            return Ok(false);
        };
        let Some((call, kind, notice)) = self.take_notice(id).await? else {
            return Ok(false);
        };
        let event = event_of(&self.generation(), &call, kind, notice);
        let mut notice_id = format!("{id}-{}", notice.since);
        // These can come about at one moment.
        if !EventType::NEEDING_A_PERSON.contains(&kind) {
            notice_id += &format!("-{}", kind.name().replace('.', "-"));
        }
        // One that is cut short is due again in a while.
        let Some(posted) = self
            .abandoned
            .run_until_cancelled(notifier.notify(&notice_id, event))
            .await
        else {
            return Ok(true);
        };
        if let Err(why) = &posted {
            tracing::warn!("the webhook did not take the notice of call {id}: {why}");
        }
        let input = Input::NoticePosted {
            notice,
            is_delivered: posted.is_ok(),
        };
        let scope = Scope::known_call(&call);
        self.ledger
            .transact(scope, |transaction| transaction.offer(id, input.clone()))
            .await?;
        Ok(true)
    }

    /// `None` if it is not due, as when another gateway has taken it.
    async fn take_notice(
        &self,
        id: &str,
    ) -> Result<Option<(Call, EventType, Notice)>, CommitError> {
        let taken = self.ledger.transact(Scope::call(id), |transaction| {
            let (_, seen) = transaction.call(id)?.notice()?;
            transaction.offer(id, Input::NoticeTaken(seen));
            let call = transaction.call(id)?;
            let (kind, notice) = call.notice()?;
            (notice != seen).then(|| (call.clone(), kind, notice))
        });
        Ok(taken.await?.value)
    }
}

fn event_of(generation: &Generation, call: &Call, kind: EventType, notice: Notice) -> RawJson {
    let need = match kind {
        EventType::Pending => "waits for approval",
        EventType::Unknown => "may have run, and waits to be resolved",
        EventType::Decided => "has been decided on",
        EventType::Settled => "has settled",
    };
    let view = CallView::of(call).redacted(generation, Redaction::Whole);
    ObjectWriter::new()
        .field("version", 1)
        .field("type", kind.name())
        .field("timestamp", format_time(notice.since))
        .field(
            "text",
            format!("The call {} to {} {need}.", view.id, view.tool),
        )
        .field("call", view.overview())
        .finish()
}
