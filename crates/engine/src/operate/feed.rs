//! Reading the events feed.

use std::time::Duration;

use interlock_contract::EventType;
use interlock_json::ObjectWriter;
use interlock_ledger::{FeedItem, FeedQuery, Millis, StoreError, format_time};
use tokio::time::{Instant, timeout_at};

use crate::capacity::Claim;
use crate::engine::{Engine, Pool};
use crate::ledger::patiently;
use crate::redact::Redaction;
use crate::view::CallView;

const AT_ONCE: usize = 100;
/// How long other tenants' events are passed over, before an empty page says how far that came.
const SKIPPING_PATIENCE: Duration = Duration::from_secs(2);
/// This process's own commits are heard of at once.
const POLL_EVERY: Duration = Duration::from_millis(200);

/// One event of the feed.
pub struct FeedEvent {
    /// Reading on from it gives the events after this one.
    pub cursor: i64,
    /// What has happened.
    pub kind: EventType,
    /// When.
    pub at: Millis,
    /// The call as it stood just afterwards, with all that is sensitive masked.
    pub call: CallView,
}

/// Some events, oldest first.
pub struct FeedPage {
    /// There may be none, if the wait has run out.
    pub events: Vec<FeedEvent>,
    /// The cursor from which to read on.
    pub next: i64,
}

impl Engine {
    /// As [`Engine::events`], with only those of these tenants.
    pub async fn events_of(
        &self,
        tenants: &[String],
        mut cursor: i64,
        patience: Duration,
    ) -> Result<FeedPage, StoreError> {
        let deadline = Instant::now() + patience;
        loop {
            let mut page = self
                .events(cursor, deadline.saturating_duration_since(Instant::now()))
                .await?;
            page.events
                .retain(|event| tenants.contains(&event.call.tenant));
            let is_late = Instant::now() >= deadline + SKIPPING_PATIENCE;
            if !page.events.is_empty() || page.next == cursor || is_late {
                return Ok(page);
            }
            cursor = page.next;
        }
    }

    /// The events after `cursor`. It waits up to `patience` for the first.
    pub async fn events(&self, cursor: i64, patience: Duration) -> Result<FeedPage, StoreError> {
        let items = self.wait_for_feed(cursor, patience).await?;
        let next = items.last().map_or(cursor, |item| item.cursor);
        let generation = self.generation();
        let mut events = Vec::new();
        for item in items {
            let call = self.ledger.find_without_output(&item.call).await?;
            let (Some(mut call), Some(announcement)) = (call, item.announcement) else {
                tracing::warn!("an event of call {} is pruned or damaged", item.call);
                continue;
            };
            call.progress.state = announcement.state;
            events.push(FeedEvent {
                cursor: item.cursor,
                kind: announcement.kind,
                at: announcement.at,
                call: CallView::of(&call).redacted(&generation, Redaction::Whole),
            });
        }
        Ok(FeedPage { events, next })
    }

    /// The cursor after which only new events come.
    pub async fn latest_cursor(&self) -> Result<i64, StoreError> {
        let last = patiently(self.ledger.store.feed(FeedQuery::Last)).await?;
        Ok(last.first().map_or(0, |item| item.cursor))
    }

    async fn wait_for_feed(
        &self,
        cursor: i64,
        patience: Duration,
    ) -> Result<Vec<FeedItem>, StoreError> {
        let claim = Claim {
            tenant: "",
            tool: "the events feed",
            plugin: None,
            bytes: 0,
        };
        let place = self.enter(Pool::Waits, claim);
        let deadline = Instant::now() + patience;
        let limit = AT_ONCE;
        loop {
            let has_grown = self.ledger.feed_has_grown.notified();
            let items = patiently(self.ledger.store.feed(FeedQuery::After { cursor, limit }));
            let items = items.await?;
            let may_wait = place.is_ok() && !self.closing.is_cancelled();
            if !items.is_empty() || !may_wait || Instant::now() >= deadline {
                return Ok(items);
            }
            let pause = timeout_at(deadline.min(Instant::now() + POLL_EVERY), has_grown);
            self.closing.run_until_cancelled(pause).await;
        }
    }
}

impl FeedPage {
    /// As the HTTP API gives it.
    pub fn to_json(&self) -> interlock_json::RawJson {
        let event = |event: &FeedEvent| {
            ObjectWriter::new()
                .field("type", event.kind.name())
                .field("at", format_time(event.at))
                .field("cursor", event.cursor.to_string())
                .field("call", event.call.overview())
        };
        ObjectWriter::new()
            .field("events", Vec::from_iter(self.events.iter().map(event)))
            .field("next", self.next.to_string())
            .finish()
    }
}
