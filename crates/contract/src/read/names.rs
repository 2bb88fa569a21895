//! The names that a catalog declares.

use std::sync::Arc;

use indexmap::IndexMap;

use crate::plugin::Plugin;
use crate::rules::Budget;
use crate::source::Setting;

/// The names that a tool or an agent can point at. A faulty plugin or budget is `None`, and still a name.
pub(super) struct Declared<'a> {
    pub plugins: IndexMap<&'a str, Option<Plugin>>,
    pub budgets: IndexMap<&'a str, Option<Arc<Budget>>>,
    pub tools: IndexMap<&'a str, Setting<'a>>,
}

/// Tools, plugins and agents share one form of name, which is safe in a URL and a log.
pub(super) fn check_name(setting: &Setting, what: &str) {
    let name = setting.name;
    if !(1..=128).contains(&name.len())
        || !name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
    {
        setting.name_fault(
            format!("`{name}` cannot be the name of {what}."),
            "Use 1 to 128 of A-Z, a-z, 0-9, _, . and -.",
        );
    }
}
