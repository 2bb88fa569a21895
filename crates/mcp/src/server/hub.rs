//! The state that all clients of one gateway share.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::continuation::Parked;
use super::in_flight::InFlight;
use super::task_table::TaskTable;

/// What all clients of one gateway share.
pub struct Hub {
    /// Ends every stream and every wait for a client.
    pub closing: CancellationToken,
    new_secret: Box<dyn Fn() -> String + Send + Sync>,
    pub(super) in_flight: InFlight,
    pub(super) parked: Parked,
    pub(super) tasks: TaskTable,
}

impl Hub {
    /// `new_secret` makes ids that nobody can guess.
    pub fn new(new_secret: impl Fn() -> String + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Hub {
            closing: CancellationToken::new(),
            new_secret: Box::new(new_secret),
            in_flight: Default::default(),
            parked: Default::default(),
            tasks: Default::default(),
        })
    }

    pub(crate) fn new_secret(&self) -> String {
        (self.new_secret)()
    }
}
