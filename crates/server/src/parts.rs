//! What the doors keep for each generation.

use interlock_contract::{Catalog, Faults};
use interlock_runtime::{Parts, Runtime, Served};

use crate::auth::Access;
use crate::cors::PageOrigin;
use crate::exports::Exports;
use crate::models::Models;

/// A runtime that has doors.
pub type DoorRuntime = Runtime<DoorParts>;

pub(crate) type Current = std::sync::Arc<Served<DoorParts>>;

/// What the doors work out from a catalog.
pub struct DoorParts {
    pub(crate) access: Access,
    pub(crate) page_origins: Vec<PageOrigin>,
    pub(crate) models: Models,
    pub(crate) exports: Exports,
}

impl DoorParts {
    /// With the catalog's `auth` and `models`. Fails on a key or a URL that cannot be used.
    pub fn for_http(
        catalog: &Catalog,
        environment: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self, Faults> {
        Ok(DoorParts {
            access: Access::new(catalog, environment)?,
            page_origins: PageOrigin::all_of(catalog, environment)?,
            models: Models::of(catalog, environment)?,
            exports: Exports::new(catalog),
        })
    }

    /// The same, for the web pages of these origins too.
    #[must_use]
    pub fn open_to(self, page_origins: Vec<PageOrigin>) -> Self {
        DoorParts {
            page_origins,
            ..self
        }
    }

    /// Whether the catalog names an operator.
    pub fn has_operators(&self) -> bool {
        self.access.has_operators()
    }
}

/// These admit no caller over HTTP, if the catalog has `auth`.
impl Parts for DoorParts {
    fn of(catalog: &Catalog) -> Self {
        DoorParts {
            access: Access::without_keys(catalog),
            page_origins: Vec::new(),
            models: Models::default(),
            exports: Exports::new(catalog),
        }
    }
}
