//! Linting and locking a catalog.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod lint;
mod lock;

use interlock_contract::{Catalog, Faults};

fn load(text: &str) -> Result<Catalog, Faults> {
    Catalog::parse("interlock.yaml".as_ref(), text)
}
