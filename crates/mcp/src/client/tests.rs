//! The last check before a request leaves, against a server that the test plays on a small pipe.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::FutureExt;
use interlock_json::{ObjectWriter, Raw};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, duplex};
use tokio::task::yield_now;

use super::{Call, Client, Inbox, MaySend, Outgoing, Pipes, Reply, SendOptions, Transport};
use crate::profile::Profile;
use crate::version::Version;

const PIPE_BYTES: usize = 64;

struct Server {
    input: BufReader<DuplexStream>,
    output: DuplexStream,
}

impl Server {
    fn start() -> (Server, Arc<Pipes>) {
        let (to_server, input) = duplex(PIPE_BYTES);
        let (output, from_server) = duplex(PIPE_BYTES);
        let pipes = Pipes::new("It".into(), from_server, to_server, 1000, Inbox::new(None));
        let input = BufReader::new(input);
        (Server { input, output }, Arc::new(pipes))
    }

    async fn line(&mut self) -> String {
        let mut line = String::new();
        self.input.read_line(&mut line).await.unwrap();
        line
    }

    async fn answer(&mut self, request: &str, result: &str) {
        let id = Raw::new(request).unwrap().get("id").unwrap().text();
        let response = format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#) + "\n";
        self.output.write_all(response.as_bytes()).await.unwrap();
    }

    /// Anything that was written before the marker would be read first.
    async fn assert_nothing_came(&mut self, pipes: &Pipes) {
        pipes
            .send(ObjectWriter::new().finish(), Version::MODERN)
            .await;
        assert_eq!(self.line().await, "{}\n");
    }
}

fn permit() -> (Arc<AtomicBool>, MaySend) {
    let is_valid = Arc::new(AtomicBool::new(true));
    let seen = is_valid.clone();
    (is_valid, Arc::new(move || seen.load(Ordering::SeqCst)))
}

fn request(may_send: &MaySend) -> Outgoing<'_> {
    Outgoing {
        id: 1,
        method: "tools/call",
        params: ObjectWriter::new(),
        version: Some(Version::MODERN),
        headers: Default::default(),
        options: SendOptions {
            may_send: Some(may_send),
            has_effect: true,
        },
    }
}

/// Sends a line of exactly this many bytes, which the server does not read yet.
async fn clog(pipes: &Pipes, bytes: usize) {
    let padding = "x".repeat(bytes - "{\"\":0}\n".len());
    let line = ObjectWriter::new().field(&padding, 0_u64).finish();
    pipes.send(line, Version::MODERN).await;
}

#[tokio::test]
async fn a_permit_that_lapses_in_the_queue_or_at_a_full_pipe_sends_nothing() {
    for bytes_ahead in [10 * PIPE_BYTES, PIPE_BYTES] {
        let (mut server, pipes) = Server::start();
        let (is_valid, may_send) = permit();
        clog(&pipes, bytes_ahead).await;
        let mut replying = pipes.request(request(&may_send));
        assert!((&mut replying).now_or_never().is_none());
        yield_now().await;

        is_valid.store(false, Ordering::SeqCst);
        assert_eq!(server.line().await.len(), bytes_ahead);
        assert!(matches!(replying.await, Reply::NotSent(_)));
        server.assert_nothing_came(&pipes).await;
    }
}

#[tokio::test]
async fn a_request_that_is_given_up_in_the_queue_is_neither_sent_nor_cancelled() {
    let (mut server, pipes) = Server::start();
    let may_send: MaySend = Arc::new(|| panic!("it was asked"));
    clog(&pipes, 10 * PIPE_BYTES).await;
    assert!(pipes.request(request(&may_send)).now_or_never().is_none());
    server.line().await;
    server.assert_nothing_came(&pipes).await;
}

#[tokio::test]
async fn a_later_round_that_may_not_be_sent_leaves_the_call_unanswered() {
    for has_effect in [true, false] {
        let (mut server, pipes) = Server::start();
        let (is_valid, may_send) = permit();
        let calling = async {
            let client = Client::connect(pipes.clone(), &Profile::PLAIN)
                .await
                .unwrap();
            let params = ObjectWriter::new().finish();
            let options = SendOptions {
                may_send: Some(&may_send),
                has_effect,
            };
            client
                .call(Call {
                    options,
                    ..Call::new("tools/call", &params)
                })
                .await
        };
        let serving = async {
            let discover = server.line().await;
            let versions = format!(
                r#"{{"supportedVersions":["{}"]}}"#,
                Version::MODERN.as_str()
            );
            server.answer(&discover, &versions).await;
            let first_round = server.line().await;
            is_valid.store(false, Ordering::SeqCst);
            let question = r#"{"resultType":"input_required","requestState":"s"}"#;
            server.answer(&first_round, question).await;
        };
        let (reply, ()) = tokio::join!(calling, serving);
        assert!(matches!(reply, Reply::NoAnswer(_)), "{reply:?}");
        server.assert_nothing_came(&pipes).await;
    }
}
