//! The console's cookies. No script reads them, and no other path gets them.

use http::header::{COOKIE, SET_COOKIE};
use http::{HeaderMap, HeaderName};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

pub(super) struct Cookie {
    pub name: &'static str,
    pub seconds: u32,
}

impl Cookie {
    pub fn value_in(&self, headers: &HeaderMap) -> Option<String> {
        let lines = headers
            .get_all(COOKIE)
            .iter()
            .filter_map(|line| line.to_str().ok());
        let mut pairs = lines
            .flat_map(|line| line.split(';'))
            .filter_map(|pair| pair.trim().split_once('='));
        let (_, value) = pairs.find(|(name, _)| *name == self.name)?;
        Some(percent_decode_str(value).decode_utf8_lossy().into())
    }

    pub fn set(&self, value: &str, is_secure: bool) -> (HeaderName, String) {
        let value = utf8_percent_encode(value, NON_ALPHANUMERIC);
        let secure = if is_secure { "; Secure" } else { "" };
        let Cookie { name, seconds } = self;
        (
            SET_COOKIE,
            format!(
                "{name}={value}; Path=/console; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}"
            ),
        )
    }

    pub fn clear(&self) -> (HeaderName, String) {
        Cookie {
            seconds: 0,
            ..*self
        }
        .set("", false)
    }
}
