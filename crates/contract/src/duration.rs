//! Durations as the catalog writes them: `200ms`, `10s`, `5m`, `24h`, `30d`.

use std::time::Duration;

const UNITS: [(&str, u64); 5] = [
    ("d", 86_400_000),
    ("h", 3_600_000),
    ("m", 60_000),
    ("s", 1000),
    ("ms", 1),
];

/// A century. Anything longer would overflow somebody's clock.
const LONGEST_MS: u64 = 36_500 * 86_400_000;

/// Reads a whole number and one unit. `None` for any other text, and for more than a century.
pub fn parse_duration(text: &str) -> Option<Duration> {
    let (count, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
    let (_, unit_ms) = UNITS.iter().find(|(name, _)| *name == unit.trim_start())?;
    let ms = count.parse::<u64>().ok()?.checked_mul(*unit_ms)?;
    (ms <= LONGEST_MS).then(|| Duration::from_millis(ms))
}

/// The duration in the largest unit that divides it.
pub fn format_duration(duration: Duration) -> String {
    let ms = duration.as_millis() as u64;
    let (unit, unit_ms) = UNITS
        .into_iter()
        .find(|(_, size)| ms > 0 && ms.is_multiple_of(*size))
        .unwrap_or(("ms", 1));
    format!("{}{unit}", ms / unit_ms)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_unit_goes_there_and_back() {
        for (text, ms) in [
            ("200ms", 200),
            ("10s", 10_000),
            ("5m", 300_000),
            ("2h", 7_200_000),
            ("30d", 2_592_000_000),
        ] {
            assert_eq!(parse_duration(text), Some(Duration::from_millis(ms)));
            assert_eq!(format_duration(Duration::from_millis(ms)), text);
        }
    }

    #[test]
    fn nothing_is_guessed() {
        for text in [
            "",
            "10",
            "s",
            "1.5s",
            "-1s",
            "1h30m",
            "5M",
            "99999999999999999999d",
            "40000d",
        ] {
            assert_eq!(parse_duration(text), None, "{text}");
        }
    }
}
