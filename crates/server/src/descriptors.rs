//! How many clients may be connected, so that each leaves a descriptor for its backend.

const MOST_CONNECTIONS: u64 = 8192;
/// For the ledger, child processes, the runtimes and the log.
const RESERVED: u64 = 128;
const FEWEST_CONNECTIONS: u64 = 8;
/// Below this, `limits.calls_in_flight` cannot be reached as it is by default.
const LOW: u64 = 1024;

pub(crate) fn most_connections() -> usize {
    let Some(limit) = limit() else {
        return MOST_CONNECTIONS as usize;
    };
    let most = (limit.saturating_sub(RESERVED) / 2).clamp(FEWEST_CONNECTIONS, MOST_CONNECTIONS);
    if most < LOW {
        tracing::warn!(
            "the limit on open files is {limit}, so only {most} clients are served at once, and others wait. \
             Raise it with `ulimit -n`, or LimitNOFILE in systemd"
        );
    }
    most as usize
}

#[cfg(unix)]
fn limit() -> Option<u64> {
    rustix::process::getrlimit(rustix::process::Resource::Nofile).current
}

#[cfg(not(unix))]
fn limit() -> Option<u64> {
    None
}
