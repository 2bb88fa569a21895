//! The seam for search by meaning.

use async_trait::async_trait;
use interlock_contract::{SearchIndex, closeness};
use tokio::sync::OnceCell;

/// Turns texts into vectors. Each method ends within a stated time, and an error says why not.
#[async_trait]
pub trait Embedder: Send + Sync + 'static {
    /// For what an agent looks for.
    async fn embed_query(&self, query: &str) -> Result<Vec<f32>, String>;

    /// One vector for each text, in their order.
    async fn embed_tools(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, String>;
}

/// The vectors of one index's tools, once they have been had.
#[derive(Default)]
pub(crate) struct ToolVectors(OnceCell<Vec<Vec<f32>>>);

impl ToolVectors {
    /// How near each tool of `index` is to the query.
    pub async fn closeness(
        &self,
        embedder: &dyn Embedder,
        index: &SearchIndex,
        query: &str,
    ) -> Result<Vec<f32>, String> {
        // First, since it soonest shows that the endpoint is down.
        let query = embedder.embed_query(SearchIndex::start_of(query)).await?;
        let embed = || async { embedder.embed_tools(&index.texts()).await };
        let vectors = self.0.get_or_try_init(embed).await?;
        if vectors.iter().any(|vector| vector.len() != query.len()) {
            return Err("its vectors differ in length from those that it gave before".into());
        }
        Ok(closeness(&query, vectors))
    }
}
