//! An OpenAI-compatible embeddings endpoint, with its vectors kept by content.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use http::header::{CONTENT_TYPE, HeaderValue};
use interlock_contract::{Catalog, Digest, Faults};
use interlock_engine::Embedder;
use interlock_json::ObjectWriter;
use interlock_web::Origin;
use serde::Deserialize;
use tokio::time::{Instant, timeout};

use crate::remote_settings::{headers, url};
use crate::settings::Environment;
use crate::sync::lock;
use crate::tokens::state_folder;

const QUERY_PATIENCE: Duration = Duration::from_secs(3);
const TOOLS_PATIENCE: Duration = Duration::from_secs(20);
/// An endpoint that has kept one search waiting is left alone for this long.
const REST: Duration = Duration::from_secs(30);
const TEXTS_AT_ONCE: usize = 32;
const LARGEST_REPLY: usize = 16 << 20;
const MOST_QUERIES_KEPT: usize = 1000;

struct Endpoint {
    origin: Arc<Origin>,
    model: String,
    /// Where the tools' vectors are kept, a file for each.
    folder: Option<PathBuf>,
    /// Users' words stay off the disk.
    queries: Mutex<HashMap<String, Vec<f32>>>,
    rests_until: Mutex<Option<Instant>>,
}

#[derive(Deserialize)]
struct Reply {
    data: Vec<Embedding>,
}

#[derive(Deserialize)]
struct Embedding {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

/// The catalog's endpoint, if it names one.
pub fn embedder(
    catalog: &Catalog,
    environment: Environment,
) -> Result<Option<Arc<dyn Embedder>>, Faults> {
    let Some(settings) = &catalog.embeddings else {
        return Ok(None);
    };
    let mut headers = headers(&settings.headers, environment).map_err(Faults)?;
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    let url = interlock_web::with_last_step(&url(&settings.url, environment)?, "embeddings");
    let origin = Origin::new(&url, headers)
        .map_err(|why| crate::remote_settings::unusable_url(&settings.url, why))?;
    Ok(Some(Arc::new(Endpoint {
        origin,
        model: settings.model.resolve_filled(environment)?,
        folder: state_folder().map(|folder| folder.join("vectors")),
        queries: Mutex::default(),
        rests_until: Mutex::default(),
    })))
}

#[async_trait]
impl Embedder for Endpoint {
    async fn embed_query(&self, query: &str) -> Result<Vec<f32>, String> {
        if let Some(known) = lock(&self.queries).get(query) {
            return Ok(known.clone());
        }
        let vector = self
            .within(QUERY_PATIENCE, self.ask(&[query]))
            .await?
            .concat();
        let mut queries = lock(&self.queries);
        if queries.len() >= MOST_QUERIES_KEPT {
            queries.clear();
        }
        queries.insert(query.into(), vector.clone());
        Ok(vector)
    }

    async fn embed_tools(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, String> {
        let mut vectors = Vec::from_iter(texts.iter().map(|text| self.kept(text)));
        let missing = Vec::from_iter((0..texts.len()).filter(|place| vectors[*place].is_none()));
        let asking = async {
            for places in missing.chunks(TEXTS_AT_ONCE) {
                let batch = Vec::from_iter(places.iter().map(|place| texts[*place].as_str()));
                for (place, vector) in places.iter().zip(self.ask(&batch).await?) {
                    self.keep(&texts[*place], &vector);
                    vectors[*place] = Some(vector);
                }
            }
            Ok(())
        };
        self.within(TOOLS_PATIENCE, asking).await?;
        Ok(vectors.into_iter().flatten().collect())
    }
}

impl Endpoint {
    async fn within<T>(
        &self,
        patience: Duration,
        work: impl Future<Output = Result<T, String>>,
    ) -> Result<T, String> {
        if lock(&self.rests_until).is_some_and(|until| Instant::now() < until) {
            return Err("it was too slow a moment ago".into());
        }
        timeout(patience, work).await.unwrap_or_else(|_| {
            *lock(&self.rests_until) = Some(Instant::now() + REST);
            Err(format!(
                "it did not answer within {} seconds",
                patience.as_secs()
            ))
        })
    }

    async fn ask(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, String> {
        let body = ObjectWriter::new()
            .field("model", &self.model)
            .field("input", texts.to_vec());
        let reply = self
            .origin
            .post(body.finish().into_string(), LARGEST_REPLY)
            .await;
        let reply = reply.map_err(|failure| failure.to_string())?;
        if !reply.status().is_success() {
            return Err(format!("it answered HTTP {}", reply.status().as_u16()));
        }
        match serde_json::from_slice(reply.body()) {
            Ok(Reply { mut data }) if data.len() == texts.len() => {
                data.sort_by_key(|one| one.index);
                Ok(data.into_iter().map(|one| one.embedding).collect())
            }
            _ => Err("its reply does not have one embedding for each text".into()),
        }
    }

    fn file_of(&self, text: &str) -> Option<PathBuf> {
        let name = Digest::of(&[&self.origin.url(), &self.model, text]);
        Some(self.folder.as_ref()?.join(name.to_string()))
    }

    /// A file that was only half written does not parse.
    fn kept(&self, text: &str) -> Option<Vec<f32>> {
        serde_json::from_slice(&std::fs::read(self.file_of(text)?).ok()?).ok()
    }

    /// A vector that cannot be kept is asked for again at the next start.
    fn keep(&self, text: &str, vector: &[f32]) {
        if let (Some(folder), Some(file), Ok(json)) =
            (&self.folder, self.file_of(text), serde_json::to_vec(vector))
        {
            std::fs::create_dir_all(folder)
                .and_then(|()| std::fs::write(file, json))
                .ok();
        }
    }
}
