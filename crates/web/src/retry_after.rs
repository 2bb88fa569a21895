//! How long a server asks to be left alone.

use std::time::Duration;

use http::HeaderMap;
use http::header::{DATE, RETRY_AFTER};

/// `Retry-After` as seconds, or as a date, which is measured from the server's own `Date`.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let date = |name| {
        jiff::fmt::rfc2822::DateTimeParser::new()
            .parse_timestamp(headers.get(name)?.as_bytes())
            .ok()
    };
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?;
    if let Ok(seconds) = text.trim().parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let now = date(DATE).unwrap_or_else(jiff::Timestamp::now);
    let wait = date(RETRY_AFTER)?.duration_since(now);
    Some(wait.try_into().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use http::HeaderValue;

    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let of = |value| {
            let date = (
                DATE,
                HeaderValue::from_static("Fri, 25 Dec 2026 10:00:00 GMT"),
            );
            retry_after(&HeaderMap::from_iter([
                date,
                (RETRY_AFTER, HeaderValue::from_static(value)),
            ]))
        };
        assert_eq!(of("2"), Some(Duration::from_secs(2)));
        assert_eq!(
            of("Fri, 25 Dec 2026 10:00:30 GMT"),
            Some(Duration::from_secs(30))
        );
        assert_eq!(of("Fri, 25 Dec 2026 09:00:00 GMT"), Some(Duration::ZERO));
        assert_eq!([of("soon"), of("-1"), of("1e400")], [None; 3]);
    }
}
