//! What a server asks of a modern client. It cannot be sent a request: it is answered `input_required`,
//! and calls again with its answers.

use std::sync::Mutex;

use interlock_json::RawJson;
use tokio::sync::{Notify, oneshot};

use crate::sync::lock;

#[derive(Default)]
pub(crate) struct Questions {
    /// One is open at a time.
    turn: tokio::sync::Mutex<u32>,
    open: Mutex<Option<Open>>,
    asked: Notify,
}

struct Open {
    round: u32,
    requests: RawJson,
    answers: oneshot::Sender<RawJson>,
}

impl Questions {
    /// Takes `inputRequests`, and gives `inputResponses`.
    pub async fn ask(&self, requests: RawJson) -> Option<RawJson> {
        let (mut round, (answers, answered)) = (self.turn.lock().await, oneshot::channel());
        *round += 1;
        *lock(&self.open) = Some(Open {
            round: *round,
            requests,
            answers,
        });
        let _withdraw = scopeguard::guard((), |()| *lock(&self.open) = None);
        self.asked.notify_waiters();
        answered.await.ok()
    }

    /// Waits for a question, and gives it with its round.
    pub async fn next(&self) -> (u32, RawJson) {
        loop {
            let asked = self.asked.notified();
            if let Some(open) = &*lock(&self.open) {
                return (open.round, open.requests.clone());
            }
            asked.await;
        }
    }

    pub fn is_open(&self) -> bool {
        lock(&self.open).is_some()
    }

    /// Answers to an earlier round, as in a request that was sent twice, are dropped.
    pub fn answer(&self, round: Option<u32>, answers: RawJson) {
        if let Some(open) =
            lock(&self.open).take_if(|open| round.is_none_or(|round| round == open.round))
        {
            drop(open.answers.send(answers));
        }
    }
}
