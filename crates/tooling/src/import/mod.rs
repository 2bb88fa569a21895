//! Drafts of contracts, from what a server or an API says of itself. Each guess takes the safe
//! side, and what only an owner can settle is asked once.

mod decision;
mod draft;
mod file;
mod mcp;
mod names;
mod openapi;
mod source;
mod yaml;

pub use self::decision::Question;
pub use self::file::{Imported, add_to};
pub use self::mcp::{from_definitions, from_saved_list};
pub use self::names::{plugin_name, variable_name};
pub use self::openapi::from_openapi;
pub use self::source::{LeftOut, Source};
