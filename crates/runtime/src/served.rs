//! One generation, whole.

use std::sync::Arc;

use interlock_engine::Generation;
use interlock_mcp::server::Offers;
use interlock_plugins::Plugins;

/// All that is made from one load of the catalog. A request keeps the one that it began on.
pub struct Served<P> {
    /// The catalog and its tools.
    pub generation: Arc<Generation>,
    /// What each agent may reach over MCP with more than a tool call.
    pub offers: Offers,
    /// The program's own.
    pub parts: P,
}

impl<P> Served<P> {
    /// `plugins` are those that run the generation's tools.
    pub fn new(generation: Generation, plugins: &Plugins, parts: P) -> Self {
        Served {
            offers: plugins.offers(&generation.catalog),
            generation: Arc::new(generation),
            parts,
        }
    }
}
