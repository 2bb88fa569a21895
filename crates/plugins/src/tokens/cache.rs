//! Keeps each user's token, and renews it once however many calls wait.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use interlock_contract::Secrets;
use tokio::time::Instant;

use super::service::User;
use super::source::Source;
use super::token::Token;
use crate::sync::lock;

const MOST_USERS: usize = 10_000;

type Issuing = Shared<BoxFuture<'static, Result<Arc<Token>, String>>>;

pub(crate) struct Tokens {
    pub source: Arc<Source>,
    /// Under `None` is the one that all users share.
    kept: Mutex<HashMap<Option<User>, Kept>>,
}

struct Kept {
    latest: Issuing,
    /// The last one that was given out before that.
    previous: Option<Arc<Token>>,
    used: Instant,
}

impl Tokens {
    pub fn new(source: Source) -> Self {
        Tokens {
            source: Arc::new(source),
            kept: Mutex::default(),
        }
    }

    /// A good token, and not the one that the backend has `refused`.
    pub fn get(&self, user: &Option<User>, refused: Option<&Arc<Token>>) -> Issuing {
        let mut all = lock(&self.kept);
        let mut previous = None;
        if let Some(kept) = all.get_mut(user) {
            kept.used = Instant::now();
            let is_refused = |token| refused.is_some_and(|refused| Arc::ptr_eq(refused, token));
            previous = match kept.latest.peek() {
                None => return kept.latest.clone(),
                Some(Ok(token)) if token.is_good() && !is_refused(token) => {
                    return kept.latest.clone();
                }
                Some(Ok(spent)) => Some(spent.clone()),
                Some(Err(_)) => kept.previous.clone(),
            };
        } else if all.len() >= MOST_USERS {
            forget_older_half(&mut all);
        }
        let latest = self.issue(user.clone(), previous.clone());
        let kept = Kept {
            latest: latest.clone(),
            previous,
            used: Instant::now(),
        };
        all.insert(user.clone(), kept);
        latest
    }

    pub fn secrets_of(&self, user: &Option<User>) -> Secrets {
        let mut secrets = Secrets::NONE;
        if let Some(kept) = lock(&self.kept).get(user) {
            let latest = kept.latest.peek().and_then(|issued| issued.as_ref().ok());
            for token in latest.into_iter().chain(&kept.previous) {
                secrets.add(&token.text);
            }
        }
        secrets
    }

    /// A task drives it, so that a caller who leaves cannot lose a refresh token that was rotated.
    fn issue(&self, user: Option<User>, spent: Option<Arc<Token>>) -> Issuing {
        let source = self.source.clone();
        let issuing = async move {
            source
                .issue(user.as_ref(), spent.as_deref())
                .await
                .map(Arc::new)
        };
        let issuing = issuing.boxed().shared();
        tokio::spawn(issuing.clone());
        issuing
    }
}

fn forget_older_half(all: &mut HashMap<Option<User>, Kept>) {
    let mut times = Vec::from_iter(all.values().map(|kept| kept.used));
    let (_, &mut median, _) = times.select_nth_unstable(all.len() / 2);
    all.retain(|_, kept| kept.used > median);
}
