//! The strict parser. It is ours because no other tells text that was cut from text that is wrong.

use std::collections::HashSet;
use std::fmt;

use crate::number::Number;
use crate::split::first_special;
use crate::text::clip;
use crate::value::{Json, Object};

/// The deepest nesting that is ever parsed. It keeps every recursion over a value well inside the stack.
pub const MAX_DEPTH: usize = 128;

/// Why a text was not accepted as JSON.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ParseError {
    /// More text could have made it valid.
    Truncated {
        /// The name of the outermost member that was still open.
        inside: Option<String>,
    },
    /// No further text could have made it valid.
    Malformed {
        /// What is wrong, as a clause.
        reason: String,
        /// Where it was found, in bytes.
        offset: usize,
    },
    /// Arrays and objects are nested deeper than was allowed.
    TooDeep {
        /// The depth that was allowed.
        limit: usize,
    },
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ParseError::Truncated { .. } => f.write_str("the text ends before the JSON does"),
            ParseError::Malformed { reason, offset } => write!(f, "{reason} at byte {offset}"),
            ParseError::TooDeep { limit } => {
                write!(f, "it is nested more than {limit} levels deep")
            }
        }
    }
}

type Parsed<T> = Result<T, ParseError>;

const CUT: ParseError = ParseError::Truncated { inside: None };

/// Parses exactly one JSON value.
pub fn parse(text: &str, max_depth: usize) -> Parsed<Json> {
    let mut parser = Parser::new(text, max_depth);
    let value = parser.value(0)?;
    parser.end()?;
    Ok(value)
}

/// Parses exactly one JSON object.
pub fn parse_object(text: &str, max_depth: usize) -> Parsed<Object> {
    let mut parser = Parser::new(text, max_depth);
    if parser.next_token()? != b'{' {
        return Err(parser.malformed("something other than a JSON object starts"));
    }
    let object = parser.object(1)?;
    parser.end()?;
    Ok(object)
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    max_depth: usize,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str, max_depth: usize) -> Self {
        Parser {
            text,
            at: 0,
            max_depth: max_depth.min(MAX_DEPTH),
        }
    }

    fn malformed(&self, reason: impl Into<String>) -> ParseError {
        ParseError::Malformed {
            reason: reason.into(),
            offset: self.at,
        }
    }

    fn peek(&self) -> Parsed<u8> {
        self.text.as_bytes().get(self.at).copied().ok_or(CUT)
    }

    fn eat(&mut self, wanted: impl Fn(u8) -> bool) -> bool {
        let found = self.peek().is_ok_and(wanted);
        self.at += usize::from(found);
        found
    }

    fn next_token(&mut self) -> Parsed<u8> {
        while self.eat(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r')) {}
        self.peek()
    }

    fn end(&mut self) -> Parsed<()> {
        match self.next_token() {
            Ok(_) => Err(self.malformed("more text follows the end of the JSON")),
            Err(_) => Ok(()),
        }
    }

    fn value(&mut self, depth: usize) -> Parsed<Json> {
        match self.next_token()? {
            b'{' => self.object(depth + 1).map(Json::Object),
            b'[' => self.array(depth + 1).map(Json::Array),
            b'"' => self.string().map(Json::String),
            b't' => self.word("true").map(|()| Json::Bool(true)),
            b'f' => self.word("false").map(|()| Json::Bool(false)),
            b'n' => self.word("null").map(|()| Json::Null),
            b'-' | b'0'..=b'9' => self.number().map(Json::Number),
            _ => Err(self.malformed("a value is expected")),
        }
    }

    /// Steps over an opening bracket, and says whether anything stands before `close`.
    fn open(&mut self, depth: usize, close: u8) -> Parsed<bool> {
        if depth > self.max_depth {
            return Err(ParseError::TooDeep {
                limit: self.max_depth,
            });
        }
        self.at += 1;
        self.next_token()?;
        Ok(!self.eat(|byte| byte == close))
    }

    /// Steps over what follows an element, and says whether another is due.
    fn another(&mut self, close: u8) -> Parsed<bool> {
        self.next_token()?;
        if self.eat(|byte| byte == close) {
            return Ok(false);
        }
        if !self.eat(|byte| byte == b',') {
            return Err(self.malformed(format!("a comma or {} is expected", char::from(close))));
        }
        if self.next_token()? == close {
            return Err(self.malformed("there is a trailing comma"));
        }
        Ok(true)
    }

    fn array(&mut self, depth: usize) -> Parsed<Vec<Json>> {
        let mut items = Vec::new();
        let mut more = self.open(depth, b']')?;
        while more {
            items.push(self.value(depth)?);
            more = self.another(b']')?;
        }
        Ok(items)
    }

    fn object(&mut self, depth: usize) -> Parsed<Object> {
        let mut members = Vec::new();
        let mut more = self.open(depth, b'}')?;
        while more {
            if self.next_token()? != b'"' {
                return Err(self.malformed("a key in double quotes is expected"));
            }
            let name = self.string()?;
            if self.next_token()? != b':' {
                return Err(self.malformed("a colon is expected"));
            }
            self.at += 1;
            match self.value(depth) {
                Ok(value) => members.push((name, value)),
                Err(ParseError::Truncated { .. }) => {
                    return Err(ParseError::Truncated { inside: Some(name) });
                }
                Err(error) => return Err(error),
            }
            more = self.another(b'}')?;
        }
        match repeated(&members) {
            Some(name) => Err(self.malformed(format!(
                "the key {:?} is repeated in the object that ends",
                clip(name, 64)
            ))),
            None => Ok(Object(members)),
        }
    }

    fn word(&mut self, word: &str) -> Parsed<()> {
        for wanted in word.bytes() {
            if self.peek()? != wanted {
                return Err(self.malformed("a value is expected"));
            }
            self.at += 1;
        }
        Ok(())
    }

    fn number(&mut self) -> Parsed<Number> {
        let start = self.at;
        self.eat(|byte| byte == b'-');
        if !self.eat(|byte| byte == b'0') {
            self.digits()?;
        }
        if self.eat(|byte| byte == b'.') {
            self.digits()?;
        }
        if self.eat(|byte| matches!(byte, b'e' | b'E')) {
            self.eat(|byte| matches!(byte, b'+' | b'-'));
            self.digits()?;
        }
        Ok(Number(self.text[start..self.at].into()))
    }

    fn digits(&mut self) -> Parsed<()> {
        if !self.peek()?.is_ascii_digit() {
            return Err(self.malformed("a digit is expected"));
        }
        while self.eat(|byte| byte.is_ascii_digit()) {}
        Ok(())
    }

    fn string(&mut self) -> Parsed<String> {
        self.at += 1;
        let mut string = String::new();
        loop {
            let rest = &self.text[self.at..];
            let plain = first_special(rest.as_bytes()).ok_or(CUT)?;
            string.push_str(&rest[..plain]);
            self.at += plain;
            if self.eat(|byte| byte == b'"') {
                return Ok(string);
            }
            if !self.eat(|byte| byte == b'\\') {
                return Err(self.malformed(
                    "a string holds a line break or control character that is not escaped",
                ));
            }
            string.push(self.escape()?);
        }
    }

    fn escape(&mut self) -> Parsed<char> {
        let character = match self.peek()? {
            byte @ (b'"' | b'\\' | b'/') => char::from(byte),
            b'b' => '\u{8}',
            b'f' => '\u{c}',
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            b'u' => return self.unicode_escape(),
            _ => return Err(self.malformed("a backslash starts an escape that JSON does not have")),
        };
        self.at += 1;
        Ok(character)
    }

    fn unicode_escape(&mut self) -> Parsed<char> {
        const LONE: &str = "a string holds a lone surrogate";
        let mut units = [self.code_unit()?, 0];
        if (0xD800..0xDC00).contains(&units[0]) {
            self.peek()?;
            if !self.eat(|byte| byte == b'\\') || self.peek()? != b'u' {
                return Err(self.malformed(LONE));
            }
            units[1] = self.code_unit()?;
        }
        char::decode_utf16(units)
            .next()
            .and_then(Result::ok)
            .ok_or_else(|| self.malformed(LONE))
    }

    /// Reads `uXXXX`.
    fn code_unit(&mut self) -> Parsed<u16> {
        self.at += 1;
        let mut unit = 0;
        for _ in 0..4 {
            let digit = char::from(self.peek()?).to_digit(16);
            unit =
                unit * 16 + digit.ok_or_else(|| self.malformed("a hex digit is expected"))? as u16;
            self.at += 1;
        }
        Ok(unit)
    }
}

/// The first name that stands twice.
pub(crate) fn repeated<N: AsRef<str>, V>(members: &[(N, V)]) -> Option<&str> {
    let mut names = members.iter().map(|(name, _)| name.as_ref());
    if members.len() > 12 {
        let mut seen = HashSet::with_capacity(members.len());
        return names.find(|name| !seen.insert(*name));
    }
    names
        .clone()
        .enumerate()
        .find(|(i, name)| names.clone().take(*i).any(|n| n == *name))
        .map(|(_, name)| name)
}
