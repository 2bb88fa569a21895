//! How arguments become a command line. No shell reads it.

use std::path::PathBuf;

use interlock_json::{Json, Object, pointer_token};

use crate::schema::Violation;

/// Linux takes no longer word.
const LONGEST_WORD: usize = 100_000;

/// A program, and the words into which a call's arguments are filled.
#[derive(Clone, Debug)]
pub struct CommandLine {
    /// What is started. No argument can change it.
    pub program: PathBuf,
    pub(crate) words: Vec<Word>,
}

/// Even pieces are literal, and odd ones are the names of arguments.
#[derive(Clone, Debug)]
pub(crate) struct Word(Vec<String>);

impl Word {
    /// Only a name in braces is an argument, so that a script's own braces need no care. `{{name}}` and
    /// `${name}` are text.
    pub fn parse(text: &str) -> Self {
        let is_name = |name: &str| {
            name.starts_with(|c: char| c.is_alphabetic() || c == '_')
                && name
                    .chars()
                    .all(|c| c.is_alphanumeric() || "_-".contains(c))
        };
        let (mut pieces, mut literal, mut rest) = (Vec::new(), String::new(), text);
        while let Some((before, after)) = rest.split_once('{') {
            literal += before;
            let escaped = after
                .strip_prefix('{')
                .and_then(|inner| inner.split_once("}}"))
                .filter(|(name, _)| is_name(name));
            let named = after
                .split_once('}')
                .filter(|(name, _)| is_name(name) && !before.ends_with('$'));
            rest = match (escaped, named) {
                (Some((name, after)), _) => {
                    literal += &format!("{{{name}}}");
                    after
                }
                (None, Some((name, after))) => {
                    pieces.extend([std::mem::take(&mut literal), name.into()]);
                    after
                }
                (None, None) => {
                    literal.push('{');
                    after
                }
            };
        }
        pieces.push(literal + rest);
        Word(pieces)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().skip(1).step_by(2).map(String::as_str)
    }

    pub fn is_option(&self) -> bool {
        self.0[0].starts_with('-')
    }

    /// `None` if an argument is absent or null.
    fn fill(&self, arguments: &Object) -> Option<String> {
        let piece = |(index, piece): (usize, &String)| match index % 2 {
            0 => Some(piece.clone()),
            _ => arguments
                .get(piece)
                .filter(|value| **value != Json::Null)
                .map(|value| value.to_plain_text().into()),
        };
        self.0.iter().enumerate().map(piece).collect()
    }
}

impl CommandLine {
    /// The words after the program. One whose argument is absent is left out.
    pub fn words(&self, arguments: &Object) -> Vec<String> {
        self.words
            .iter()
            .filter_map(|word| word.fill(arguments))
            .collect()
    }

    /// Whether leaving the word out moves no other into its place.
    pub(crate) fn may_lack(&self, position: usize) -> bool {
        let follows_option = position > 0
            && self.words[position - 1].is_option()
            && self.words[position - 1].0 != ["--"];
        self.words[position].is_option() || (position + 1 == self.words.len() && !follows_option)
    }

    /// Values that would become an option, or that no command line can carry.
    pub(crate) fn violations(&self, values: &Object) -> Vec<Violation> {
        let options_end = self
            .words
            .iter()
            .position(|word| word.0 == ["--"])
            .unwrap_or(usize::MAX);
        let mut violations = Vec::new();
        for (position, word) in self.words.iter().enumerate() {
            let mut is_first = position < options_end && word.0[0].is_empty();
            for [name, after] in word.0[1..].as_chunks::<2>().0 {
                let Some(value) = values.get(name) else {
                    continue;
                };
                let text = value.to_plain_text();
                let message = match value {
                    Json::Null if !self.may_lack(position) => Some("must not be null"),
                    _ if is_first
                        && (text.starts_with('-')
                            || (text.is_empty() && after.starts_with('-'))) =>
                    {
                        Some("must not start with -, which would make it an option")
                    }
                    _ if text.contains('\0') || text.len() > LONGEST_WORD => {
                        Some("must not hold a NUL, or be over 100,000 bytes")
                    }
                    _ => None,
                };
                violations.extend(message.map(|message| Violation {
                    pointer: pointer_token(name),
                    message: message.into(),
                }));
                is_first &= text.is_empty() && after.is_empty();
            }
        }
        violations
    }
}
