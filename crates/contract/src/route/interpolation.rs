//! Text with `{argument}` in it.

use interlock_json::{Json, Object};

/// Even pieces are literal and odd ones are names.
#[derive(Clone, Debug)]
pub(crate) struct Interpolation(Vec<String>);

impl Interpolation {
    /// `None` if the braces do not pair.
    pub fn parse(text: &str) -> Option<Self> {
        let braces: String = text.matches(['{', '}']).collect();
        let paired = braces == "{}".repeat(braces.len() / 2);
        paired.then(|| Interpolation(text.split(['{', '}']).map(String::from).collect()))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().skip(1).step_by(2).map(String::as_str)
    }

    /// `None` if an argument is absent or null.
    pub fn fill(
        &self,
        arguments: &Object,
        write_literal: fn(&str) -> String,
        write_argument: impl Fn(&str, &Json) -> String,
    ) -> Option<String> {
        let piece = |(index, piece): (usize, &String)| match index % 2 {
            0 => Some(write_literal(piece)),
            _ => {
                let value = arguments.get(piece).filter(|value| **value != Json::Null)?;
                Some(write_argument(piece, value))
            }
        };
        self.0.iter().enumerate().map(piece).collect()
    }
}
