//! stdin and stdout, polled by the runtime itself. tokio's own would pass each message through
//! another thread, which takes longer than the call.

#[cfg(not(unix))]
pub(super) use tokio::io::{Stdin as Input, Stdout as Output};
#[cfg(unix)]
pub(super) use tokio::net::unix::pipe::{Receiver as Input, Sender as Output};

/// Unchecked, since Node gives a child sockets, which work as pipes do.
#[cfg(unix)]
pub(super) fn open() -> std::io::Result<(Input, Output)> {
    use std::os::fd::AsFd;

    let input = std::io::stdin().as_fd().try_clone_to_owned()?;
    let output = std::io::stdout().as_fd().try_clone_to_owned()?;
    rustix::io::ioctl_fionbio(&input, true)?;
    rustix::io::ioctl_fionbio(&output, true)?;
    Ok((
        Input::from_owned_fd_unchecked(input)?,
        Output::from_owned_fd_unchecked(output)?,
    ))
}

#[cfg(not(unix))]
pub(super) fn open() -> std::io::Result<(Input, Output)> {
    Ok((tokio::io::stdin(), tokio::io::stdout()))
}
