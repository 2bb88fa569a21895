//! An identity provider's public keys, fetched when they are needed and again when they rotate.

use std::sync::{Arc, PoisonError, RwLock, Weak};
use std::time::Duration;

use bytes::Bytes;
use interlock_json::Raw;
use interlock_web::Origin;
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::time::{Instant, sleep_until, timeout};

use super::public_key::PublicKey;

const FRESH_FOR: Duration = Duration::from_secs(300);
/// While the provider is down, its last keys are trusted for this long.
const USABLE_FOR: Duration = Duration::from_secs(3600);
/// Made-up key ids must not become a flood of requests.
const PAUSE: Duration = Duration::from_secs(1);
const TIMEOUT: Duration = Duration::from_secs(5);
const LARGEST: usize = 1 << 20;

pub(super) struct KeySet {
    origin: Arc<Origin>,
    known: RwLock<Option<(Instant, Vec<Arc<PublicKey>>)>>,
    /// Held during a fetch.
    last_fetch: Arc<Mutex<Option<Fetch>>>,
}

#[derive(Clone, Copy)]
struct Fetch {
    ended: Instant,
    gave_keys: bool,
}

impl KeySet {
    /// One that is in use lives on across a reload, when its provider may be down.
    pub fn at(origin: Arc<Origin>) -> Arc<Self> {
        static IN_USE: RwLock<Vec<Weak<KeySet>>> = RwLock::new(Vec::new());
        let mut in_use = IN_USE.write().unwrap_or_else(PoisonError::into_inner);
        in_use.retain(|set| set.strong_count() > 0);
        let mut alive = in_use.iter().filter_map(Weak::upgrade);
        if let Some(set) = alive.find(|set| set.origin == origin) {
            return set;
        }
        let set = Arc::new(KeySet {
            origin,
            known: RwLock::default(),
            last_fetch: Arc::default(),
        });
        in_use.push(Arc::downgrade(&set));
        set
    }

    /// The keys that a token with this id may mean. `None` if the provider cannot be asked.
    pub async fn find(self: &Arc<Self>, id: Option<&str>) -> Option<Vec<Arc<PublicKey>>> {
        let asked = Instant::now();
        if let Some(keys) = self.cached(id, FRESH_FOR) {
            return Some(keys);
        }
        let turn = match (
            self.last_fetch.clone().try_lock_owned(),
            self.cached(id, USABLE_FOR),
        ) {
            (Ok(turn), _) => turn,
            (Err(_), Some(stale)) => return Some(stale),
            (Err(_), None) => self.last_fetch.clone().lock_owned().await,
        };
        let gave_keys = match turn.filter(|last| last.ended >= asked) {
            Some(last) => last.gave_keys,
            // A task, so that a caller who hangs up neither ends the fetch nor skips the pause.
            None => tokio::spawn(self.clone().refresh(turn)).await.ok()?,
        };
        self.cached(id, USABLE_FOR)
            .or_else(|| gave_keys.then(Vec::new))
    }

    async fn refresh(self: Arc<Self>, mut last_fetch: OwnedMutexGuard<Option<Fetch>>) -> bool {
        if let Some(last) = *last_fetch {
            sleep_until(last.ended + PAUSE).await;
        }
        let fetched = timeout(TIMEOUT, self.fetch())
            .await
            .unwrap_or_else(|_| Err("it did not answer".into()));
        let ended = Instant::now();
        let gave_keys = fetched.is_ok();
        *last_fetch = Some(Fetch { ended, gave_keys });
        match fetched {
            Ok(keys) => {
                *self.known.write().unwrap_or_else(PoisonError::into_inner) = Some((ended, keys))
            }
            Err(why) => {
                tracing::error!("the keys at auth.jwt.jwks_url could not be fetched: {why}")
            }
        }
        gave_keys
    }

    fn cached(&self, id: Option<&str>, oldest: Duration) -> Option<Vec<Arc<PublicKey>>> {
        let known = self.known.read().unwrap_or_else(PoisonError::into_inner);
        let (_, keys) = known
            .as_ref()
            .filter(|(fetched, _)| fetched.elapsed() < oldest)?;
        let meant: Vec<_> = keys
            .iter()
            .filter(|key| id.is_none() || key.id.as_deref() == id)
            .cloned()
            .collect();
        (!meant.is_empty()).then_some(meant)
    }

    async fn fetch(&self) -> Result<Vec<Arc<PublicKey>>, String> {
        let request = self.origin.request("GET", "", Bytes::new())?;
        let mut reply = self
            .origin
            .send(request, true, &|| true)
            .await
            .map_err(|failure| failure.to_string())?;
        let body = reply
            .body_mut()
            .collect(LARGEST)
            .await
            .map_err(|failure| failure.to_string())?
            .unwrap_or_default();
        let text = String::from_utf8_lossy(&body);
        let keys = Raw::new(&text)
            .ok()
            .and_then(|set| set.get("keys")?.items());
        let status = reply.status();
        let keys = match keys {
            Some(keys) if status.is_success() => keys,
            _ => {
                return Err(format!(
                    "it answered HTTP {} and no key set",
                    status.as_u16()
                ));
            }
        };
        Ok(keys
            .into_iter()
            .filter_map(PublicKey::of_jwk)
            .map(Arc::new)
            .collect())
    }
}
