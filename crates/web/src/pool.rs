//! Idle connections to one origin.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::time::Instant;

use crate::connect::Connection;

const MAX_IDLE: usize = 256;
const LONGEST_IDLE: Duration = Duration::from_secs(30);
/// A server may close an idle connection just as a request is sent, which would leave a write's outcome
/// unknown. Common servers wait at least two seconds.
const LONGEST_IDLE_FOR_A_WRITE: Duration = Duration::from_secs(1);

/// Oldest first.
#[derive(Default)]
pub(crate) struct Pool(Mutex<VecDeque<(Connection, Instant)>>);

impl Pool {
    pub async fn take(&self, has_effect: bool) -> Option<Connection> {
        let longest = if has_effect {
            LONGEST_IDLE_FOR_A_WRITE
        } else {
            LONGEST_IDLE
        };
        loop {
            let mut connection = self.newest(longest)?;
            if connection.sender.ready().await.is_ok() {
                return Some(connection);
            }
        }
    }

    /// One of this runtime's own if there is one: another's costs two wakes across threads.
    fn newest(&self, longest: Duration) -> Option<Connection> {
        let mut idle = self.idle();
        let here = Handle::current().id();
        let now = Instant::now();
        let mut fresh = (0..idle.len())
            .rev()
            .take_while(|index| now - idle[*index].1 < longest)
            .peekable();
        let any = *fresh.peek()?;
        let chosen = fresh
            .find(|index| idle[*index].0.home == here)
            .unwrap_or(any);
        idle.remove(chosen).map(|(connection, _)| connection)
    }

    pub fn put(&self, connection: Connection) {
        let mut idle = self.idle();
        while idle.len() >= MAX_IDLE
            || idle
                .front()
                .is_some_and(|(_, since)| since.elapsed() >= LONGEST_IDLE)
        {
            idle.pop_front();
        }
        idle.push_back((connection, Instant::now()));
    }

    fn idle(&self) -> MutexGuard<'_, VecDeque<(Connection, Instant)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
