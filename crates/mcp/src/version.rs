//! The revisions of the protocol that we speak.

/// A revision of MCP, named by its date. A later one compares greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(&'static str);

impl Version {
    /// Each request stands alone.
    pub const MODERN: Version = Version("2026-07-28");
    /// The newest that starts with `initialize`.
    pub const LEGACY: Version = Version("2025-11-25");
    pub(crate) const WITH_LINKS: Version = Version("2025-06-18");
    pub(crate) const WITH_AUDIO: Version = Version("2025-03-26");
    /// Those that we speak, newest first.
    pub const ALL: [Version; 5] = [
        Self::MODERN,
        Self::LEGACY,
        Self::WITH_LINKS,
        Self::WITH_AUDIO,
        Version("2024-11-05"),
    ];

    /// `None` for a revision that we do not speak.
    pub fn parse(text: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|version| version.0 == text)
    }

    /// The date, as the protocol writes it.
    pub fn as_str(self) -> &'static str {
        self.0
    }

    /// Whether each request stands alone, with no `initialize` and no session.
    pub fn is_modern(self) -> bool {
        self >= Self::MODERN
    }
}
