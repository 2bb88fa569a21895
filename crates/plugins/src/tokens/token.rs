//! One bearer token.

use std::time::Duration;

use http::HeaderValue;
use interlock_engine::{Clock, Millis, SystemClock};

/// A token is replaced when a tenth of its life is left, or this much if that is less.
const LONGEST_MARGIN: Duration = Duration::from_secs(30);
/// For one whose issuer does not say how long it lasts.
const ASSUMED_LIFE: Duration = Duration::from_secs(3600);

pub(crate) struct Token {
    pub text: String,
    pub header: HeaderValue,
    /// By the time of day, which goes on while a machine sleeps.
    pub good_until: Millis,
}

impl Token {
    /// One that has just been given out.
    pub fn lasting(text: &str, life: Option<Duration>) -> Result<Self, String> {
        let life = life.unwrap_or(ASSUMED_LIFE);
        let usable = life - LONGEST_MARGIN.min(life / 10);
        let usable = Millis::try_from(usable.as_millis()).unwrap_or(Millis::MAX);
        Token::new(text, SystemClock.now().saturating_add(usable))
    }

    pub fn new(text: &str, good_until: Millis) -> Result<Self, String> {
        let header = HeaderValue::from_str(&format!("Bearer {text}")).ok();
        let mut header = header
            .filter(|_| !text.is_empty())
            .ok_or("the token is empty, or no plain text")?;
        header.set_sensitive(true);
        Ok(Token {
            text: text.into(),
            header,
            good_until,
        })
    }

    pub fn is_good(&self) -> bool {
        SystemClock.now() < self.good_until
    }
}
