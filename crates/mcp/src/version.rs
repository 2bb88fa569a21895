//! The revisions of the protocol that we speak.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(&'static str);

impl Version {
    /// Each request stands alone.
    pub const MODERN: Version = Version("2026-07-28");
    /// The newest that starts with `initialize`.
    pub const LEGACY: Version = Version("2025-11-25");
    pub const ALL: [Version; 5] = [
        Self::MODERN,
        Self::LEGACY,
        Version("2025-06-18"),
        Version("2025-03-26"),
        Version("2024-11-05"),
    ];

    pub fn parse(text: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|version| version.0 == text)
    }

    pub fn as_str(self) -> &'static str {
        self.0
    }

    pub fn is_modern(self) -> bool {
        self >= Self::MODERN
    }
}
