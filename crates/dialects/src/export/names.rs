//! Legal names. Each depends on its original alone, so it is the same in every list and every release.

use std::borrow::Cow;

use sha2::{Digest, Sha256};

use crate::format::Format;

const LONGEST: usize = 64;

/// A name that all five APIs take: `admin.list` becomes `admin_list_` and eight hex digits.
pub fn legal_tool_name(name: &str) -> Cow<'_, str> {
    let fits = name.starts_with(is_first) && name.chars().all(|c| is_word(c) || c == '-');
    if fits && name.len() <= LONGEST {
        name.into()
    } else {
        renamed(name).into()
    }
}

pub(super) fn legal_property_name(name: &str, format: Format) -> Cow<'_, str> {
    let fits = match format {
        Format::OpenAiChat | Format::OpenAiResponses => return name.into(),
        Format::Anthropic | Format::Bedrock => {
            !name.is_empty() && name.chars().all(|c| is_word(c) || ".-".contains(c))
        }
        Format::Gemini => name.starts_with(is_first) && name.chars().all(is_word),
    };
    if fits && name.len() <= LONGEST {
        name.into()
    } else {
        renamed(name).into()
    }
}

pub(super) fn renamed(name: &str) -> String {
    let words: String = name
        .chars()
        .map(|c| if is_word(c) { c } else { '_' })
        .collect();
    let words = words.trim_matches('_');
    let start = if words.starts_with(is_first) { "" } else { "_" };
    let digits: String = Sha256::digest(name)
        .iter()
        .take(4)
        .map(|byte| format!("{byte:02x}"))
        .collect();
    format!("{:.55}_{digits}", format!("{start}{words}"))
}

fn is_first(character: char) -> bool {
    character.is_ascii_alphabetic() || character == '_'
}

fn is_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}
