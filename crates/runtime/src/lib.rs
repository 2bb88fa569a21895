//! Wires a catalog, its plugins and its store to an engine, and reloads them. The library, the
//! server and the command all start here.

#![warn(missing_docs)]

mod error;
mod extension;
mod place;
mod process;
mod runtime;
mod served;

pub use error::StartError;
pub use extension::{Extension, Parts};
pub use place::StorePlace;
pub use process::{environment, now};
pub use runtime::{DRAIN, Runtime};
pub use served::Served;
