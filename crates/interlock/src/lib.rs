//! Holds the tool calls of LLM agents to their contracts, inside your own process.
//!
//! ```no_run
//! use interlock::{Call, Gateway};
//!
//! # async fn example() -> Result<(), interlock::Error> {
//! let gateway = Gateway::open("interlock.yaml").await?;
//! let models_text = r#"{"order_id":"A1001","idempotency_key":"r-1","amount_cents":125"#;
//! let answer = gateway.call(Call::new("support", "refund_order", models_text).run("ticket-7")).await;
//! assert_eq!(answer.error_code(), Some("arguments_truncated"));
//! gateway.close().await;
//! # Ok(())
//! # }
//! ```
//!
//! JSON goes in and comes out as text, so no digit is lost on the way. This crate turns on
//! `serde_json`'s `arbitrary_precision` feature for the whole build, to validate numbers exactly.
#![warn(missing_docs)]

mod answer;
mod call;
#[doc(hidden)]
pub mod internal;

use std::fmt;
use std::path::Path;

use interlock_contract::Catalog;

pub use answer::{Answer, Status};
pub use call::Call;
use internal::{Assembly, StartError};

/// A catalog with its plugins and its ledger. It needs a tokio runtime.
pub struct Gateway(Assembly);

/// Why a gateway could not be opened. Its text names the cause and the cure.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(StartError);

impl Gateway {
    /// Loads a catalog, opens its store and starts its plugins.
    pub async fn open(catalog: impl AsRef<Path>) -> Result<Self, Error> {
        let catalog = Catalog::load(catalog.as_ref()).map_err(|faults| Error(faults.into()))?;
        let assembly = Assembly::open(catalog, |_| true, &internal::environment).await.map_err(Error)?;
        assembly.start_serving();
        Ok(Gateway(assembly))
    }

    /// The agent's tools as a JSON array of MCP definitions, or `None` if there is no such agent.
    pub fn tools(&self, agent: &str) -> Option<String> {
        self.0.engine.generation().mcp_tools(agent).map(ToString::to_string)
    }

    /// Holds a call to its contract. A refusal or a failure is an answer too.
    ///
    /// If the future is dropped, a write goes on to its recorded end.
    pub async fn call(&self, call: Call) -> Answer {
        Answer(self.0.engine.call(call.0).await)
    }

    /// Waits up to 25 seconds for the calls in flight, and stops the plugins.
    pub async fn close(self) {
        self.0.close().await;
    }
}

impl fmt::Debug for Gateway {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gateway").finish_non_exhaustive()
    }
}
