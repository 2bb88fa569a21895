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
//! To add tools of your own, or behaviour around any tool, start from a [`Registry`]. To decide on
//! calls, see [`Gateway::approve`].
//!
//! JSON goes in and comes out as text, so no digit is lost on the way.

#![warn(missing_docs)]

mod answer;
mod call;
mod capability;
mod decision;
mod error;
mod events;
mod finish;
mod gateway;
mod pause;
mod registry;
mod tool;
mod user;
mod wrapper;

pub use answer::{Answer, Status};
pub use call::Call;
pub use capability::{Attempt, Caller, Capability, ToolError};
pub use decision::{Decision, Resolution};
pub use error::Error;
pub use events::{Cursor, Events};
pub use finish::{Finish, Verdict};
pub use gateway::Gateway;
pub use pause::Pause;
pub use registry::{Contract, Registry};
pub use tool::Tool;
pub use user::{Claims, User};
pub use wrapper::Wrapper;
