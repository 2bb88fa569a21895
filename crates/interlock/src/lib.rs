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
//! To add tools of your own, or behaviour around any tool, start from a [`Registry`].
//!
//! JSON goes in and comes out as text, so no digit is lost on the way. This crate turns on
//! `serde_json`'s `arbitrary_precision` feature for the whole build, to validate numbers exactly.
#![warn(missing_docs)]

mod answer;
mod call;
mod capability;
#[doc(hidden)]
pub mod internal;
#[doc(hidden)]
mod place;
mod registry;
mod tool;
mod wrapper;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

pub use answer::{Answer, Status};
pub use call::Call;
pub use capability::{Attempt, Caller, Capability, ToolError};
use internal::{Assembly, StartError};
pub use registry::{Contract, Registry};
pub use tool::Tool;
pub use wrapper::Wrapper;

/// A catalog with its plugins and its ledger. It needs a tokio runtime.
pub struct Gateway {
    assembly: Assembly,
    registry: Arc<Registry>,
}

/// Why a catalog could not be loaded or served. Its text names the cause and the cure.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(StartError);

impl Gateway {
    /// Loads a catalog, opens its store and starts its plugins.
    pub async fn open(catalog: impl AsRef<Path>) -> Result<Self, Error> {
        Gateway::start(Registry::new(catalog)).await
    }

    /// As [`Gateway::open`], with what has been added to the registry.
    pub async fn start(registry: Registry) -> Result<Self, Error> {
        let catalog = registry.load().map_err(|faults| Error(faults.into()))?;
        let assembly = Assembly::open_whole(
            catalog,
            Default::default(),
            &internal::environment,
            &registry,
        )
        .await
        .map_err(Error)?;
        assembly.start_serving().await;
        Ok(Gateway {
            assembly,
            registry: Arc::new(registry),
        })
    }

    /// Reads the catalog again, and returns once it serves. Calls that have begun end on the old one. After an
    /// error nothing has changed.
    pub async fn reload(&self) -> Result<(), Error> {
        let registry = self.registry.clone();
        self.assembly
            .reload(
                move || registry.load(),
                &internal::environment,
                &*self.registry,
            )
            .await
            .map_err(Error)
    }

    /// The agent's tools as a JSON array of MCP definitions, or `None` if there is no such agent.
    pub fn tools(&self, agent: &str) -> Option<String> {
        self.assembly
            .engine
            .generation()
            .mcp_tools(agent)
            .map(ToString::to_string)
    }

    /// Holds a call to its contract. A refusal or a failure is an answer too.
    ///
    /// If the future is dropped, a write goes on to its recorded end.
    pub async fn call(&self, call: Call) -> Answer {
        Answer(self.assembly.engine.call(call.0).await)
    }

    /// Waits up to 25 seconds for the calls in flight, and stops the plugins.
    pub async fn close(self) {
        self.assembly.close().await;
    }
}

impl fmt::Debug for Gateway {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gateway").finish_non_exhaustive()
    }
}
