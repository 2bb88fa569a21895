//! A pattern means what it means in JavaScript. This writes one in the syntax of the validator's engine, whose
//! work is bounded.
//!
//! What JavaScript cannot read keeps the meaning that its author's language gives it: `(?i)`, a POSIX class,
//! and `\A` and `\z` at the two ends.

use std::fmt::Write;

use interlock_json::{Json, Object, WriteJson};

use super::subschemas::each_schema;

const DIGITS: &str = "0-9";
const WORD: &str = "0-9A-Z_a-z";
// The engine takes no class within a class, so each complement is written out.
const NOT_DIGITS: &str = r"\x00-\x2F\x3A-\x{10FFFF}";
const NOT_WORD: &str = r"\x00-\x2F\x3A-\x40\x5B-\x5E\x60\x7B-\x{10FFFF}";
const NOT_SPACE: &str = r"\x00-\x08\x0E-\x1F\x21-\x9F\xA1-\x{167F}\x{1681}-\x{1FFF}\x{200B}-\x{2027}\x{202A}-\x{202E}\x{2030}-\x{205E}\x{2060}-\x{2FFF}\x{3001}-\x{FEFE}\x{FF00}-\x{10FFFF}";
const POSIX_CLASSES: [(&str, &str); 8] = [
    ("[:alnum:]", "0-9A-Za-z"),
    ("[:alpha:]", "A-Za-z"),
    ("[:digit:]", DIGITS),
    ("[:lower:]", "a-z"),
    ("[:punct:]", r"\x21-\x2F\x3A-\x40\x5B-\x60\x7B-\x7E"),
    ("[:space:]", r"\x09-\x0D\x20"),
    ("[:upper:]", "A-Z"),
    ("[:xdigit:]", "0-9A-Fa-f"),
];
const SPACE: &str =
    r"\x09-\x0D\x20\xA0\x{1680}\x{2000}-\x{200A}\x{2028}\x{2029}\x{202F}\x{205F}\x{3000}\x{FEFF}";
const ANY_BUT_LINE_BREAK: &str = r"[^\x0A\x0D\x{2028}\x{2029}]";
const EVERYTHING: &str = r"\x00-\x{10FFFF}";
const BOUNDARY: &str = "(?:(?<=[0-9A-Z_a-z])(?![0-9A-Z_a-z])|(?<![0-9A-Z_a-z])(?=[0-9A-Z_a-z]))";
const NO_BOUNDARY: &str = "(?:(?<=[0-9A-Z_a-z])(?=[0-9A-Z_a-z])|(?<![0-9A-Z_a-z])(?![0-9A-Z_a-z]))";

/// What a character or an escape stands for.
enum Atom {
    /// A code point, which may be half a surrogate pair.
    Character(u32),
    /// The inside of a class.
    Set(String),
}

struct Reader<'a> {
    rest: &'a str,
}

/// The schema with each pattern translated. `None` if it has none.
pub(super) fn translate_all(schema: &Json) -> Option<Json> {
    if !schema.to_raw().as_str().contains("\"pattern") {
        return None;
    }
    let mut schema = schema.clone();
    each_schema(&mut schema, &mut |schema| {
        if let Some(Json::String(pattern)) = schema.get_mut("pattern") {
            *pattern = translate(pattern);
        }
        if let Some(Json::Object(by_pattern)) = schema.get_mut("patternProperties") {
            let translated =
                |(pattern, inner): &(String, Json)| (translate(pattern), inner.clone());
            *by_pattern = by_pattern
                .members()
                .iter()
                .map(translated)
                .collect::<Object>();
        }
    });
    Some(schema)
}

/// One that is not valid comes out so too.
fn translate(pattern: &str) -> String {
    let mut reader = Reader { rest: pattern };
    let mut out = String::new();
    if reader.skip(r"\A") {
        out.push('^');
    }
    // A flag of another language's may let a dot match a line break.
    let has_flags = reader.rest.starts_with("(?s") || reader.rest.starts_with("(?is");
    while let Some(character) = reader.next() {
        match character {
            '\\' => reader.escape_outside_class(&mut out),
            '[' => reader.class(&mut out),
            '.' if !has_flags => out.push_str(ANY_BUT_LINE_BREAK),
            '{' => match reader.bounds() {
                Some(bounds) => write!(out, "{{{bounds}}}").unwrap_or_default(),
                None => out.push_str(r"\{"),
            },
            ']' | '}' => write!(out, "\\{character}").unwrap_or_default(),
            other => out.push(other),
        }
    }
    out
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Option<char> {
        let mut characters = self.rest.chars();
        let next = characters.next();
        self.rest = characters.as_str();
        next
    }

    fn skip(&mut self, text: &str) -> bool {
        let rest = self.rest.strip_prefix(text);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    /// The text from `open` to `close`, which is skipped if `is_wanted`.
    fn between(&mut self, open: &str, close: &str, is_wanted: fn(&str) -> bool) -> Option<&'a str> {
        let (inside, rest) = self.rest.strip_prefix(open)?.split_once(close)?;
        is_wanted(inside).then(|| {
            self.rest = rest;
            inside
        })
    }

    /// After a brace. One that begins no `{2}`, `{2,}` or `{2,5}` is only a brace.
    fn bounds(&mut self) -> Option<&'a str> {
        self.between("", "}", |inside| {
            let (least, most) = inside.split_once(',').unwrap_or((inside, ""));
            !least.is_empty()
                && least
                    .chars()
                    .chain(most.chars())
                    .all(|c| c.is_ascii_digit())
        })
    }

    fn hex(&mut self, digits: usize) -> Option<u32> {
        let (text, rest) = self.rest.split_at_checked(digits)?;
        let value = u32::from_str_radix(text, 16)
            .ok()
            .filter(|_| !text.starts_with('+'))?;
        self.rest = rest;
        Some(value)
    }

    fn escape_outside_class(&mut self, out: &mut String) {
        if self.skip("b") {
            return out.push_str(BOUNDARY);
        }
        if self.skip("B") {
            return out.push_str(NO_BOUNDARY);
        }
        if matches!(self.rest, "z" | "Z") {
            self.rest = "";
            return out.push('$');
        }
        // A back reference, or a backslash at the very end, stays as it is.
        let is_reference =
            self.rest.starts_with(|c| matches!(c, '1'..='9')) || self.rest.starts_with("k<");
        if is_reference || self.rest.is_empty() {
            return out.push('\\');
        }
        match self.escape() {
            Atom::Character(code) if char::from_u32(code).is_some() => write_character(code, out),
            other => {
                out.push('[');
                other.write_in_class(out);
                out.push(']');
            }
        }
    }

    /// After a backslash. One before a character that has no meaning is that character.
    fn escape(&mut self) -> Atom {
        let letter = self.next().unwrap_or('\\');
        let code = match letter {
            'd' => return Atom::Set(DIGITS.into()),
            'w' => return Atom::Set(WORD.into()),
            's' => return Atom::Set(SPACE.into()),
            'D' => return Atom::Set(NOT_DIGITS.into()),
            'W' => return Atom::Set(NOT_WORD.into()),
            'S' => return Atom::Set(NOT_SPACE.into()),
            'p' | 'P' if let Some(name) = self.between("{", "}", |_| true) => {
                return Atom::Set(format!("\\{letter}{{{name}}}"));
            }
            'b' => Some(0x08),
            't' => Some(0x09),
            'n' => Some(0x0A),
            'v' => Some(0x0B),
            'f' => Some(0x0C),
            'r' => Some(0x0D),
            '0'..='7' => Some(self.octal(letter)),
            'c' if self.rest.starts_with(|c: char| c.is_ascii_alphabetic()) => {
                self.next().map(|control| u32::from(control) % 32)
            }
            'x' => self.hex(2).or_else(|| self.braced_hex()),
            'u' => self.code_units().or_else(|| self.braced_hex()),
            _ => None,
        };
        Atom::Character(code.unwrap_or(letter.into()))
    }

    fn octal(&mut self, first: char) -> u32 {
        let mut code = first.to_digit(8).unwrap_or(0);
        for _ in 0..2 {
            match self.rest.chars().next().and_then(|digit| digit.to_digit(8)) {
                Some(digit) if code < 32 => code = 8 * code + digit,
                _ => break,
            }
            self.next();
        }
        code
    }

    fn braced_hex(&mut self) -> Option<u32> {
        let is_hex = |text: &str| u32::from_str_radix(text, 16).is_ok();
        u32::from_str_radix(self.between("{", "}", is_hex)?, 16).ok()
    }

    /// Two that make a surrogate pair are one character.
    fn code_units(&mut self) -> Option<u32> {
        let first = self.hex(4)?;
        let mut after = Reader { rest: self.rest };
        let second = after.skip(r"\u").then(|| after.hex(4)).flatten();
        match (first, second) {
            (0xD800..0xDC00, Some(low @ 0xDC00..0xE000)) => {
                self.rest = after.rest;
                Some(0x10000 + ((first - 0xD800) << 10) + (low - 0xDC00))
            }
            _ => Some(first),
        }
    }

    /// After its opening bracket.
    fn class(&mut self, out: &mut String) {
        let is_negated = self.skip("^");
        if self.skip("]") {
            let none = if is_negated { "" } else { "^" };
            return write!(out, "[{none}{EVERYTHING}]").unwrap_or_default();
        }
        out.push_str(if is_negated { "[^" } else { "[" });
        while !self.skip("]") {
            let Some(first) = self.class_atom() else {
                return;
            };
            let is_range = !self.rest.starts_with("-]") && self.skip("-");
            match (first, is_range.then(|| self.class_atom()).flatten()) {
                (Atom::Character(low), Some(Atom::Character(high))) => write_range(low, high, out),
                // Beside a set, as in `[\w-.]`, the hyphen is itself.
                (first, Some(last)) => {
                    first.write_in_class(out);
                    write_character('-'.into(), out);
                    last.write_in_class(out);
                }
                (only, None) => only.write_in_class(out),
            }
        }
        out.push(']');
    }

    fn class_atom(&mut self) -> Option<Atom> {
        if let Some((_, inside)) = POSIX_CLASSES.iter().find(|(name, _)| self.skip(name)) {
            return Some(Atom::Set((*inside).into()));
        }
        Some(match self.next()? {
            '\\' => self.escape(),
            other => Atom::Character(other.into()),
        })
    }
}

impl Atom {
    fn write_in_class(&self, out: &mut String) {
        match self {
            Atom::Character(code) => write_range(*code, *code, out),
            Atom::Set(inside) => out.push_str(inside),
        }
    }
}

/// To JavaScript a character beyond the first plane is two surrogates, so a range of those admits it.
fn write_range(low: u32, high: u32, out: &mut String) {
    let surrogates = 0xD800..0xE000;
    let mut write = |low, high| {
        write_character(low, out);
        if low != high {
            out.push('-');
            write_character(high, out);
        }
    };
    if high < surrogates.start || low >= surrogates.end {
        return write(low, high);
    }
    if low < surrogates.start {
        write(low, surrogates.start - 1);
    }
    if high >= surrogates.end {
        write(surrogates.end, high);
    }
    write(0x10000, 0x10FFFF);
}

fn write_character(code: u32, out: &mut String) {
    match char::from_u32(code).filter(char::is_ascii_alphanumeric) {
        Some(plain) => out.push(plain),
        None => write!(out, "\\x{{{code:X}}}").unwrap_or_default(),
    }
}
