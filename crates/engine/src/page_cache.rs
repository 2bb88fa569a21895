//! The texts that are being paged through, so that each page need not load the whole again.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use interlock_ledger::{Call, Millis};
use tokio::time::{Instant, sleep};

const MOST_BYTES: usize = 128 << 20;
const MOST_TEXTS: usize = 64;
const KEPT_FOR: Duration = Duration::from_secs(2);

#[derive(Clone, Default)]
pub(crate) struct PageCache(Arc<Mutex<VecDeque<Cached>>>);

struct Cached {
    call_id: String,
    settled_at: Option<Millis>,
    text: Arc<String>,
    used: Instant,
}

impl PageCache {
    pub fn get(&self, call: &Call) -> Option<Arc<String>> {
        let is_its = |cached: &&mut Cached| {
            cached.call_id == call.id && cached.settled_at == call.state().settled_at()
        };
        let mut texts = self.texts();
        let cached = texts.iter_mut().find(is_its)?;
        cached.used = Instant::now();
        Some(cached.text.clone())
    }

    pub fn put(&self, call: &Call, text: String) -> Arc<String> {
        let text = Arc::new(text);
        let mut texts = self.texts();
        if texts.is_empty() {
            tokio::spawn(self.clone().forget_unused());
        }
        texts.push_back(Cached {
            call_id: call.id.clone(),
            settled_at: call.state().settled_at(),
            text: text.clone(),
            used: Instant::now(),
        });
        let bytes =
            |texts: &VecDeque<Cached>| -> usize { texts.iter().map(|kept| kept.text.len()).sum() };
        while texts.len() > MOST_TEXTS || (texts.len() > 1 && bytes(&texts) > MOST_BYTES) {
            texts.pop_front();
        }
        text
    }

    async fn forget_unused(self) {
        loop {
            sleep(KEPT_FOR / 2).await;
            let mut texts = self.texts();
            texts.retain(|cached| cached.used.elapsed() < KEPT_FOR);
            if texts.is_empty() {
                return;
            }
        }
    }

    fn texts(&self) -> MutexGuard<'_, VecDeque<Cached>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
