//! `NOTIFY`, as hints. None comes through a pooler in transaction mode, and polling then does the work.

use std::future::poll_fn;
use std::time::Duration;

use interlock_ledger::Hint;
use tokio::sync::{Mutex, mpsc};
use tokio_postgres::AsyncMessage;

use super::connect::Address;

const QUEUE: usize = 1024;
const RECONNECT_AFTER: Duration = Duration::from_secs(2);

pub(super) struct Listener(Mutex<mpsc::Receiver<Hint>>);

impl Listener {
    /// Its task ends when it is dropped.
    pub fn start(address: Address) -> Self {
        let (hints, heard) = mpsc::channel(QUEUE);
        tokio::spawn(async move {
            let keep_listening = async {
                loop {
                    if let Err(error) = listen(&address, &hints).await {
                        tracing::debug!("the ledger gives no hints: {error}");
                    }
                    tokio::time::sleep(RECONNECT_AFTER).await;
                }
            };
            tokio::select! {
                () = hints.closed() => {}
                () = keep_listening => {}
            }
        });
        Listener(Mutex::new(heard))
    }

    pub async fn next(&self) -> Hint {
        match self.0.lock().await.recv().await {
            Some(hint) => hint,
            None => std::future::pending().await,
        }
    }
}

async fn listen(
    address: &Address,
    hints: &mpsc::Sender<Hint>,
) -> Result<(), tokio_postgres::Error> {
    let (client, mut connection) = address.config.connect(address.tls.clone()).await?;
    let relay = async {
        while let Some(message) = poll_fn(|context| connection.poll_message(context)).await {
            if let AsyncMessage::Notification(note) = message? {
                let hint = Hint {
                    call: note.payload().into(),
                    is_work: note.channel() == "interlock_work",
                };
                // One that finds no room is made up for by the next poll.
                hints.try_send(hint).ok();
            }
        }
        Ok(())
    };
    tokio::try_join!(
        client.batch_execute("LISTEN interlock_call; LISTEN interlock_work"),
        relay
    )?;
    Ok(())
}
