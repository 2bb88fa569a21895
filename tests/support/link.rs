//! A TCP link to a server, on which the reply to a commit can be lost.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

/// What a gateway sends to PostgreSQL to change the ledger.
const COMMIT: &[u8] = b"interlock_commit(";

#[derive(Default)]
pub struct Faults {
    /// The next commit reaches the server, and its connection is cut when the reply comes.
    pub lose_next_commit_reply: AtomicBool,
    /// From that cut on, the server cannot be reached.
    pub stay_down: AtomicBool,
    pub replies_lost: AtomicUsize,
}

/// Gives the link's port.
pub async fn link_to(port: u16, faults: Arc<Faults>) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let own_port = listener.local_addr().unwrap().port();
    let server = SocketAddr::from(([127, 0, 0, 1], port));
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            tokio::spawn(relay(client, server, faults.clone()));
        }
    });
    own_port
}

async fn relay(mut client: TcpStream, server: SocketAddr, faults: Arc<Faults>) -> Option<()> {
    let mut server = TcpStream::connect(server).await.ok()?;
    let mut request = vec![0; 1 << 16];
    let mut reply = vec![0; 1 << 16];
    let mut loses_reply = false;
    loop {
        tokio::select! {
            read = client.read(&mut request) => {
                let request = &request[..read.ok().filter(|bytes| *bytes > 0)?];
                if faults.is_down() {
                    return None;
                }
                let is_commit = request.windows(COMMIT.len()).any(|text| text == COMMIT);
                loses_reply |= is_commit && faults.lose_next_commit_reply.swap(false, Ordering::SeqCst);
                server.write_all(request).await.ok()?;
            }
            read = server.read(&mut reply) => {
                let reply = &reply[..read.ok().filter(|bytes| *bytes > 0)?];
                if loses_reply {
                    faults.replies_lost.fetch_add(1, Ordering::SeqCst);
                    return None;
                }
                client.write_all(reply).await.ok()?;
            }
        }
    }
}

impl Faults {
    fn is_down(&self) -> bool {
        self.stay_down.load(Ordering::SeqCst) && self.replies_lost.load(Ordering::SeqCst) > 0
    }
}
