//! URLs and headers, wherever a catalog has them.

use crate::source::{Fields, Setting};
use crate::template::Template;

/// Headers that frame a request. Setting one could split it in two.
const FRAMING_HEADERS: [&str; 4] = [
    "content-length",
    "transfer-encoding",
    "connection",
    "upgrade",
];

pub(super) fn web_address(setting: &Setting) -> Option<Template> {
    let template = setting.template()?;
    let has_scheme = |text: &String| {
        ["http://", "https://"]
            .iter()
            .any(|scheme| text.starts_with(scheme))
    };
    if template.constant().is_some_and(|text| !has_scheme(&text)) {
        return setting.expected("a URL that starts with http:// or https://");
    }
    Some(template)
}

/// The entries under `headers`.
pub(super) fn header_templates(fields: &Fields) -> Vec<(String, Template)> {
    let header = |entry: &Setting| Some((header_name(entry, entry.name)?, entry.template()?));
    let entries = fields.entries("headers");
    entries.iter().filter_map(header).collect()
}

pub(super) fn header_name(setting: &Setting, name: &str) -> Option<String> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
    if name.is_empty() || !name.chars().all(is_allowed) {
        setting.name_fault(
            format!("`{name}` cannot be the name of a header."),
            "Use letters, digits and hyphens.",
        );
    } else if FRAMING_HEADERS.contains(&name.to_ascii_lowercase().as_str()) {
        setting.name_fault(format!("The gateway sets `{name}` itself."), "Remove it.");
    } else {
        return Some(name.into());
    }
    None
}
