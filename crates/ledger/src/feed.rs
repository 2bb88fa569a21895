//! The events feed: what became of the calls that had to wait, in the order of their commits.

use interlock_contract::EventType;
use serde::{Deserialize, Serialize};

use crate::state::State;
use crate::time::Millis;

/// One entry of the feed. Stores keep it as JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Announcement {
    /// What has happened.
    pub kind: EventType,
    /// When.
    pub at: Millis,
    /// How the call stood just afterwards.
    pub state: State,
}

/// An entry as a store gives it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FeedItem {
    /// Its place. No entry with a lower one can still be added.
    pub cursor: i64,
    /// The call's id.
    pub call: String,
    /// `None` if its record cannot be read.
    pub announcement: Option<Announcement>,
}

/// A part of the feed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FeedQuery {
    /// The oldest entries after a cursor.
    After {
        /// 0 is before the first.
        cursor: i64,
        /// The most to give.
        limit: usize,
    },
    /// The newest entry.
    Last,
}
