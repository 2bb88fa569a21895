//! Accepting connections, with bounds on how many there are and how long one may stay silent.

use std::convert::Infallible;
use std::io::ErrorKind;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::body::Body;
use futures_util::FutureExt;
use http::HeaderValue;
use http::header::CONNECTION;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use tokio::net::{TcpListener, TcpSocket, TcpStream, lookup_host};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use crate::front::Front;
use crate::stall::{Unsent, WatchedStream};
use crate::{descriptors, workers};

const FIRST_REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// Also the bound on a request's headers.
const BUFFER_BYTES: usize = 128 << 10;
/// Also how long a connection may stay idle. It is above the idle limit of common clients, so that
/// they are the ones to close.
const HEADER_TIMEOUT: Duration = Duration::from_secs(120);

/// A bound socket that is not yet served.
pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
}

/// Why an address cannot be served, and what to do about it.
#[derive(Debug, thiserror::Error)]
#[error("Cannot listen on {address}: {cause}. {cure}")]
pub struct ListenError {
    address: String,
    cause: String,
    cure: &'static str,
}

impl Listener {
    /// Binds an address on loopback, and refuses any other.
    pub async fn bind(address: &str) -> Result<Self, ListenError> {
        Listener::bind_for(address, false).await
    }

    /// Binds any address if callers must show a credential, and only loopback if not.
    pub async fn bind_for(address: &str, has_auth: bool) -> Result<Self, ListenError> {
        let fail = |cause: String, cure| ListenError {
            address: address.into(),
            cause,
            cure,
        };
        let malformed = |cause: String| {
            fail(
                cause,
                "Write an address and a port, such as 127.0.0.1:7700.",
            )
        };
        let found = lookup_host(address)
            .await
            .map_err(|error| malformed(error.to_string()))?;
        let resolved = found
            .min_by_key(SocketAddr::is_ipv6)
            .ok_or_else(|| malformed("it names no address".into()))?;
        if !resolved.ip().is_loopback() && !has_auth {
            return Err(fail(
                "callers are not authenticated, so only loopback is served".into(),
                "Use 127.0.0.1 or [::1], or serve a catalog that has `auth`.",
            ));
        }
        listen(resolved).map_err(|error| match error.kind() {
            ErrorKind::AddrInUse => fail(
                "the port is already in use".into(),
                "Stop what holds it, or choose another with --listen.",
            ),
            _ => fail(error.to_string(), "Choose another address with --listen."),
        })
    }

    /// The address, with the port that the system chose if 0 was asked for.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until `stop` resolves, and then until the requests that had begun are answered.
    pub async fn serve(self, front: Front, stop: impl Future<Output = ()>) {
        let connections = GracefulShutdown::new();
        tokio::select! {
            () = self.accept(&front, &connections) => {}
            () = stop => {}
        }
        drop(self.socket);
        connections.shutdown().await;
    }

    async fn accept(&self, front: &Front, connections: &GracefulShutdown) {
        let capacity = Arc::new(Semaphore::new(descriptors::most_connections()));
        while let Ok(permit) = capacity.clone().acquire_owned().await {
            let stream = match self.socket.accept().await {
                Ok((stream, _)) => stream,
                Err(error) => {
                    tracing::warn!("a connection was not accepted: {error}");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                    continue;
                }
            };
            // Taken off this runtime, so that the worker thread's own hears of its bytes.
            let stream = stream.into_std();
            let front = front.clone();
            let watcher = connections.watcher();
            let capacity = capacity.clone();
            workers::spawn(async move {
                if let Ok(stream) = stream.and_then(TcpStream::from_std) {
                    serve_connection(stream, front, watcher, &capacity).await;
                }
                drop(permit);
            });
        }
    }
}

async fn serve_connection(stream: TcpStream, front: Front, watcher: Watcher, capacity: &Semaphore) {
    stream.set_nodelay(true).ok();
    let has_asked = AtomicBool::new(false);
    let unsent = Unsent::default();
    let stream = WatchedStream::new(stream, unsent.clone());
    let service = service_fn(|request: http::Request<_>| {
        has_asked.store(true, Ordering::Relaxed);
        let unsent = unsent.clone();
        let answering = front.answer(request.map(Body::new));
        answering.map(|mut response| {
            // Others wait to be accepted, so this one does not get to stay idle.
            if capacity.available_permits() == 0 {
                let close = HeaderValue::from_static("close");
                response.headers_mut().insert(CONNECTION, close);
            }
            Ok::<_, Infallible>(response.map(move |body| unsent.count(body)))
        })
    });
    let mut protocol = http1::Builder::new();
    protocol
        .timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIMEOUT)
        .max_buf_size(BUFFER_BYTES);
    let mut connection =
        std::pin::pin!(watcher.watch(protocol.serve_connection(TokioIo::new(stream), service)));
    let has_ended = timeout(FIRST_REQUEST_TIMEOUT, &mut connection)
        .await
        .is_ok();
    if !has_ended && has_asked.load(Ordering::Relaxed) {
        connection.await.ok();
    }
}

fn listen(address: SocketAddr) -> std::io::Result<Listener> {
    let socket = if address.is_ipv4() {
        TcpSocket::new_v4()
    } else {
        TcpSocket::new_v6()
    }?;
    // On Windows this flag would let a second server take the port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    let socket = socket.listen(4096)?;
    Ok(Listener {
        address: socket.local_addr()?,
        socket,
    })
}
