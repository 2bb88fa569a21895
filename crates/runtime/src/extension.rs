//! What a program adds to each generation.

use interlock_contract::Catalog;
use interlock_engine::Registry;

use crate::error::StartError;

/// What a program keeps for each generation, such as the doors' keys.
pub trait Parts: Send + Sync + 'static {
    /// The parts that need nothing from the environment.
    fn of(catalog: &Catalog) -> Self;
}

/// How a program takes part in each load of the catalog.
pub trait Extension<P: Parts>: Sync {
    /// Whether the program itself runs this tool.
    fn provides(&self, _tool: &str) -> bool {
        false
    }

    /// Adds its own tools and wrappers.
    fn register(&self, _catalog: &Catalog, _registry: &mut Registry) -> Result<(), StartError> {
        Ok(())
    }

    /// Makes its parts. An error keeps the catalog from being served.
    fn parts(&self, catalog: &Catalog) -> Result<P, StartError> {
        Ok(P::of(catalog))
    }
}

impl Parts for () {
    fn of(_: &Catalog) {}
}
