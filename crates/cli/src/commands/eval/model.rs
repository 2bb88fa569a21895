//! A model behind an OpenAI-compatible Chat Completions API.

use std::sync::Arc;
use std::time::Duration;

use interlock_json::{ObjectWriter, RawJson, clip};
use interlock_runtime::environment;
use interlock_web::{Origin, with_last_step};
use tokio::time::{sleep, timeout};

use crate::failure::Failure;

const KEY_VARIABLE: &str = "INTERLOCK_MODEL_KEY";
const PATIENCE: Duration = Duration::from_secs(300);
const LARGEST_REPLY: usize = 16 << 20;
/// Before each further try, when the API is busy.
const PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(4)];

pub struct Model {
    origin: Arc<Origin>,
    name: String,
    key: Option<String>,
}

impl Model {
    pub fn new(url: &str, name: &str) -> Result<Self, Failure> {
        let key = environment(KEY_VARIABLE)
            .map(|key| key.trim().to_owned())
            .filter(|key| !key.is_empty());
        let origin =
            crate::admin::origin(&with_last_step(url, "chat/completions"), key.as_deref())?;
        Ok(Model {
            origin,
            name: name.into(),
            key,
        })
    }

    /// The body of its next turn.
    pub async fn ask(&self, messages: &[RawJson], tools: &RawJson) -> Result<String, Failure> {
        let request = ObjectWriter::new()
            .field("model", &self.name)
            .field("messages", messages.to_vec())
            .field("tools", tools)
            .finish();
        let mut pauses = PAUSES.into_iter();
        loop {
            let reply = match timeout(
                PATIENCE,
                self.origin.post(request.to_string(), LARGEST_REPLY),
            )
            .await
            {
                Ok(Ok(reply)) => reply,
                Ok(Err(failure)) => {
                    return Err(Failure::new(format!(
                        "The model gave no answer: {failure}. Check --model-url."
                    )));
                }
                Err(_) => return Err(Failure::new("The model gave no answer within 5 minutes.")),
            };
            let mut body = String::from_utf8_lossy(reply.body()).into_owned();
            match (reply.status().as_u16(), pauses.next()) {
                (200..300, _) => return Ok(body),
                (429 | 500.., Some(pause)) => sleep(pause).await,
                (status, _) => {
                    if let Some(key) = &self.key {
                        body = body.replace(key, interlock_contract::Secrets::MASK);
                    }
                    let cure =
                        format!("Check --model-url, --model, and the key in {KEY_VARIABLE}.");
                    return Err(Failure::new(format!(
                        "The model's API answered HTTP {status}: {}. {cure}",
                        clip(body.trim(), 400)
                    )));
                }
            }
        }
    }
}
