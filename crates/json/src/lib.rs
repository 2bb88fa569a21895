//! JSON as a gateway needs it: nothing is rounded, reordered or repaired.
//!
//! [`Json`] is a parsed value whose numbers keep their text. [`RawJson`] is text that is known to be
//! JSON and is passed along without being parsed.

#![warn(missing_docs)]

mod decimal;
mod events;
mod nesting;
mod number;
mod parse;
mod raw;
mod split;
mod text;
mod value;
mod write;

pub use decimal::Decimal;
pub use events::{EventStream, EventTooLarge, ServerEvent};
pub use nesting::Nesting;
pub use number::Number;
pub use parse::{MAX_DEPTH, ParseError, parse, parse_object};
pub use raw::{Members, Raw, RawJson};
pub use text::{clip, printable};
pub use value::{Json, Object, pointer_token};
pub use write::{ObjectWriter, WriteJson};
