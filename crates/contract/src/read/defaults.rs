//! `defaults`: the fields that a read or a write has unless it gives its own.

use crate::source::{Fields, Setting};
use crate::tool::Effect;

/// The `defaults` of one file.
pub(super) struct Defaults<'a> {
    file: &'a std::path::Path,
    read: Option<Fields<'a>>,
    write: Option<Fields<'a>>,
}

/// `keys` are those of a tool.
pub(super) fn read<'a>(file: &Fields<'a>, keys: &[&'static str]) -> Defaults<'a> {
    let both = file.get("defaults");
    let both = both.and_then(|setting| setting.fields(&["read", "write"]));
    let section = |key| {
        let mut fields = both.as_ref()?.get(key)?.fields(keys)?;
        for (key, cure) in [
            (
                "idempotency",
                "Each write says for itself what makes two calls the same.",
            ),
            (
                "effect",
                "Each tool says for itself whether it is a read or a write.",
            ),
        ] {
            if let Some(setting) = fields.take(key) {
                setting.name_fault(format!("`{key}` cannot have a default."), cure);
            }
        }
        Some(fields)
    };
    Defaults {
        file: file.owner.node.at.path(),
        read: section("read"),
        write: section("write"),
    }
}

/// Gives a tool the defaults of its own file, and then those of the first, which `all` starts with.
pub(super) fn fill<'a>(tool: &mut Fields<'a>, effect: Effect, all: &[Defaults<'a>]) {
    let file = tool.owner.name_at.path();
    let own = all.iter().filter(|defaults| defaults.file == file);
    for defaults in own.chain(all.first()) {
        let section = match effect {
            Effect::Read => &defaults.read,
            Effect::Write => &defaults.write,
        };
        for setting in section.iter().flat_map(Fields::given) {
            tool.add_unless_given(Setting {
                tool: tool.owner.tool,
                ..*setting
            });
        }
    }
}
