//! Hearing of changes to a server's lists and resources. Any number of clients share one subscription.

use std::time::Duration;

use interlock_json::{ObjectWriter, RawJson};
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{broadcast, oneshot};
use tokio::time::{sleep, timeout};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::connection::{Client, Link, Watched};
use super::inbox::Notice;
use super::reply::Reply;
use crate::message::RpcError;

const SUBSCRIBE_TIMEOUT: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_secs(1);

/// A server's notices. It does not keep the connection open.
pub struct Changes {
    notices: broadcast::Receiver<Notice>,
    closed: CancellationToken,
    /// Dropping it gives up a resource.
    _following: Option<DropGuard>,
}

impl Changes {
    /// Waits for any notice. False once the connection has closed.
    pub async fn any(&mut self) -> bool {
        self.next().await.is_some()
    }

    /// `None` once the connection has closed.
    pub(crate) async fn next(&mut self) -> Option<Notice> {
        loop {
            match self.closed.run_until_cancelled(self.notices.recv()).await? {
                Err(RecvError::Lagged(_)) => {}
                notice => return notice.ok(),
            }
        }
    }
}

impl Client {
    /// The server's notices from now on.
    pub fn changes(&self) -> Changes {
        Changes {
            notices: self.inbox().notices.subscribe(),
            closed: self.inbox().closed.clone(),
            _following: None,
        }
    }

    /// Whether some client waits for its notices.
    pub fn is_followed(&self) -> bool {
        self.inbox().notices.receiver_count() > 0
    }

    /// Asks to be told of changes to the lists, for as long as the connection lasts.
    pub(super) async fn follow_lists(&self) {
        if !self.version().is_modern() {
            return self.link.transport.listen(self.version()).await;
        }
        let offered = ["tools", "prompts", "resources"]
            .into_iter()
            .filter(|list| self.offers(&format!("{list}.listChanged")));
        let wanted = offered.fold(ObjectWriter::new(), |wanted, list| {
            wanted.field(&format!("{list}ListChanged"), true)
        });
        if !wanted.is_empty() {
            self.link
                .listen(wanted.finish(), self.inbox().closed.clone())
                .await
                .ok();
        }
    }

    pub(crate) async fn follow_resource(&self, uri: &str) -> Result<Changes, RpcError> {
        let (changes, done) = (self.changes(), self.inbox().closed.child_token());
        let (link, watched, uri) = (self.link.clone(), self.watched.clone(), uri.to_owned());
        let ((tell, told), following) = (oneshot::channel(), done.clone().drop_guard());
        // A task, so that a subscription that was begun is always ended.
        tokio::spawn(async move {
            let joined = link.join(&watched, &uri).await;
            let is_joined = joined.is_ok();
            drop(tell.send(joined));
            if is_joined {
                done.cancelled().await;
                link.leave(&watched, &uri).await;
            }
        });
        told.await
            .unwrap_or_else(|_| Err(RpcError::internal("The gateway is stopping.")))?;
        Ok(Changes {
            _following: Some(following),
            ..changes
        })
    }
}

impl Link {
    async fn join(&self, watched: &Watched, uri: &str) -> Result<(), RpcError> {
        let mut watched = watched.lock().await;
        if let Some((followers, _)) = watched.get_mut(uri) {
            *followers += 1;
            return Ok(());
        }
        let stream = self
            .version
            .is_modern()
            .then(|| self.transport.inbox().closed.child_token());
        let guard = stream.clone().map(CancellationToken::drop_guard);
        match stream {
            Some(end) => {
                self.listen(
                    ObjectWriter::new()
                        .field("resourceSubscriptions", vec![uri])
                        .finish(),
                    end,
                )
                .await?
            }
            None => self.tell("resources/subscribe", uri).await?,
        }
        watched.insert(uri.into(), (1, guard));
        Ok(())
    }

    async fn leave(&self, watched: &Watched, uri: &str) {
        let mut watched = watched.lock().await;
        let Some((followers, _)) = watched.get_mut(uri) else {
            return;
        };
        *followers -= 1;
        if *followers == 0
            && watched
                .remove(uri)
                .is_some_and(|(_, stream)| stream.is_none())
        {
            self.tell("resources/unsubscribe", uri).await.ok();
        }
    }

    async fn tell(&self, method: &str, uri: &str) -> Result<(), RpcError> {
        let asking = self
            .transport
            .request(self.own(method, ObjectWriter::new().field("uri", uri)));
        timeout(SUBSCRIBE_TIMEOUT, asking)
            .await
            .unwrap_or(Reply::NoAnswer("it did not answer".into()))
            .into_outcome()
            .map(drop)
    }

    /// Keeps a modern server's stream open until `end`. Returns once the server has acknowledged it.
    async fn listen(&self, wanted: RawJson, end: CancellationToken) -> Result<(), RpcError> {
        let (link, mut notices) = (self.clone(), self.transport.inbox().notices.subscribe());
        let request = move |link: &Link| {
            link.own(
                "subscriptions/listen",
                ObjectWriter::new().field("notifications", &wanted),
            )
        };
        let (first, (refuse, refused)) = (request(self), oneshot::channel());
        let id = first.id;
        tokio::spawn(end.run_until_cancelled_owned(async move {
            let mut reply = link.transport.request(first).await;
            while matches!(
                reply,
                Reply::Result(_) | Reply::NotSent(_) | Reply::NoAnswer(_)
            ) {
                sleep(PAUSE).await;
                reply = link.transport.request(request(&link)).await;
            }
            drop(refuse.send(reply.into_outcome().map(drop)));
        }));
        let acknowledged = async {
            while notices
                .recv()
                .await
                .is_ok_and(|notice| notice.subscription != Some(id))
            {}
        };
        tokio::select! {
            _ = timeout(PAUSE, acknowledged) => Ok(()),
            refusal = refused => refusal.unwrap_or(Ok(())),
        }
    }
}
