//! The seam through which a team hears that a call needs a person.

use async_trait::async_trait;
use interlock_json::RawJson;

/// Posts notices, such as to a webhook.
#[async_trait]
pub trait Notifier: Send + Sync + 'static {
    /// `id` is the same on each try. It ends within ten seconds, and an error says why it must be
    /// tried again.
    async fn notify(&self, id: &str, event: RawJson) -> Result<(), String>;
}
