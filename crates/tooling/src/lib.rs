//! What people do with a catalog, and no call needs: drafting, linting, locking, comparing and
//! documenting it, and reading its scenarios.
#![warn(missing_docs)]

pub mod diff;
mod editor;
pub mod import;
pub mod lint;
pub mod lock;
pub mod scenario;
pub mod specs;

pub use editor::catalog_schema;
