//! The seam between the engine and whatever runs a tool.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use interlock_json::{Object, RawJson};

use crate::{Caller, Context, Output};

/// Runs one attempt and reports what it saw. It never sends twice, and it decides nothing.
#[async_trait]
pub trait Capability: Send + Sync + 'static {
    async fn attempt(&self, attempt: Attempt) -> Report;

    /// Why no call may be sent, if it is known that the tool is not the one that was locked.
    fn quarantine(&self) -> Option<String> {
        None
    }

    /// The address or command that attempts go to. An approval does not outlive a change to it.
    fn destination(&self) -> String {
        String::new()
    }
}

/// Only the engine makes one, and only from arguments that a contract accepted.
#[non_exhaustive]
pub struct Attempt {
    /// The same on every attempt of a call.
    pub call_id: String,
    pub arguments: Object,
    pub caller: Arc<Caller>,
    pub meta: Option<RawJson>,
    pub context: Option<Context>,
    pub max_reply_bytes: usize,
    pub wire: Wire,
}

/// Lets a capability say that it has sent nothing yet, in case the attempt times out. One that says
/// nothing is taken to have sent.
#[derive(Clone, Default)]
pub struct Wire(Arc<WireState>);

#[derive(Default)]
struct WireState {
    is_untouched: AtomicBool,
    kept: OnceLock<Box<dyn Send + Sync>>,
    waited: OnceLock<Box<dyn Fn() -> Duration + Send + Sync>>,
}

#[derive(Clone, Debug)]
pub enum Report {
    /// No byte of the call left the gateway.
    NotSent {
        reason: String,
    },
    /// A wrapper kept the call from the tool, and says why.
    Refused {
        reason: String,
    },
    /// Nothing was sent. See [`Capability::quarantine`].
    Quarantined {
        reason: String,
    },
    Answered(Reply),
    /// The call may have arrived, and no whole reply came.
    NoAnswer {
        reason: String,
    },
}

#[derive(Clone, Debug)]
pub struct Reply {
    pub signal: Signal,
    /// `None` if it was over the limit, and was not read.
    pub output: Option<Output>,
    pub retry_after: Option<Duration>,
}

/// How a reply says whether it is a success.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    Success,
    HttpStatus(u16),
    /// The tool itself says that it failed, as with MCP's `isError`.
    ToolError,
    /// The tool says that it failed, and that nothing took effect.
    Declined,
    RpcError(i64),
    Exit(i32),
}

impl Wire {
    /// Nothing is sent from now until [`Wire::sending`].
    pub fn connecting(&self) {
        self.0.is_untouched.store(true, Ordering::SeqCst);
    }

    /// Call it before the first byte can leave.
    pub fn sending(&self) {
        self.0.is_untouched.store(false, Ordering::SeqCst);
    }

    /// `waited` tells how long the attempt has waited for its own caller. That time does not count toward
    /// its timeout.
    pub fn excuse(&self, waited: impl Fn() -> Duration + Send + Sync + 'static) {
        self.0.waited.get_or_init(|| Box::new(waited));
    }

    /// Holds `guard` until the reply has been recorded.
    pub fn keep(&self, guard: impl Send + Sync + 'static) {
        self.0.kept.get_or_init(|| Box::new(guard));
    }

    pub(crate) fn keeps_something(&self) -> bool {
        self.0.kept.get().is_some()
    }

    pub(crate) fn excused(&self) -> Duration {
        self.0
            .waited
            .get()
            .map(|waited| waited())
            .unwrap_or_default()
    }

    pub(crate) fn is_untouched(&self) -> bool {
        self.0.is_untouched.load(Ordering::SeqCst)
    }
}

impl Signal {
    pub(crate) fn http_status(self) -> Option<u16> {
        if let Signal::HttpStatus(status) = self {
            Some(status)
        } else {
            None
        }
    }

    pub fn is_success(self) -> bool {
        matches!(
            self,
            Signal::Success | Signal::Exit(0) | Signal::HttpStatus(200..300)
        )
    }
}

impl Report {
    pub fn answered(signal: Signal, output: Output) -> Self {
        Report::Answered(Reply {
            signal,
            output: Some(output),
            retry_after: None,
        })
    }
}
