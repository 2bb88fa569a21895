//! The limits that the system sets on this process.

/// It needs a runtime.
#[cfg(unix)]
pub fn prepare() {
    use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};
    use tokio::signal::unix::{SignalKind, signal};

    /// Children inherit the limit, and some close every descriptor up to it.
    const ENOUGH_DESCRIPTORS: u64 = 65_536;

    // With a handler, a write past the limit on file size fails, and the process lives on.
    signal(SignalKind::from_raw(Signal::XFSZ.as_raw())).ok();

    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.unwrap_or(u64::MAX).min(ENOUGH_DESCRIPTORS);
    if limit.current.is_some_and(|current| current < wanted) {
        let current = Some(wanted);
        // One that stays low is warned of by the listener.
        setrlimit(Resource::Nofile, Rlimit { current, ..limit }).ok();
    }
}

#[cfg(not(unix))]
pub fn prepare() {}
