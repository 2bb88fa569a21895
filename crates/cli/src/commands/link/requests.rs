//! The program's requests. Each is one of the HTTP API's, and takes the same way in.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::body::{Body, to_bytes};
use interlock_engine::Caller;
use interlock_json::{Members, ObjectWriter, Raw, RawJson, WriteJson};
use interlock_server::{Front, Vouched};
use tokio::task::AbortHandle;
use tokio_util::task::TaskTracker;

use super::declaration::object_of;
use super::lines::{Outbox, response};

/// The id of the request that made a call.
pub(super) struct Origin(pub u64);

#[derive(Clone)]
pub(super) struct Requests {
    front: Front,
    outbox: Outbox,
    tasks: TaskTracker,
    open: Arc<Mutex<HashMap<u64, AbortHandle>>>,
}

impl Requests {
    pub fn new(front: Front, outbox: Outbox) -> Self {
        Requests {
            front,
            outbox,
            tasks: TaskTracker::new(),
            open: Arc::default(),
        }
    }

    pub fn begin(&self, message: &Members) {
        let id = message.count("id").unwrap_or_default();
        let request = request_of(message, id);
        let requests = self.clone();
        // Locked first, so that the task finds its own entry.
        let mut open = self.open();
        let task = self.tasks.spawn(async move {
            let (status, body) = match request {
                Ok(request) => requests.answer(request).await,
                Err(why) => (400, problem(&why)),
            };
            requests.open().remove(&id);
            requests.outbox.send(response(Some(id), status, body)).await;
        });
        open.insert(id, task.abort_handle());
    }

    /// Its caller has left. A write goes on to its recorded end.
    pub fn cancel(&self, message: &Members) {
        let task = message.count("id").and_then(|id| self.open().remove(&id));
        task.iter().for_each(AbortHandle::abort);
    }

    /// Every caller has left.
    pub fn abandon(&self) {
        self.open().values().for_each(AbortHandle::abort);
    }

    pub async fn answered(&self) {
        self.tasks.close();
        self.tasks.wait().await;
    }

    async fn answer(&self, request: http::Request<Body>) -> (u16, RawJson) {
        let (head, body) = self.front.answer(request).await.into_parts();
        let body = to_bytes(body, usize::MAX).await.unwrap_or_default();
        match Raw::new(&String::from_utf8_lossy(&body)) {
            Ok(json) => (head.status.as_u16(), json.to_raw()),
            Err(_) => (
                406,
                problem("Only the routes that answer in JSON are served here."),
            ),
        }
    }

    fn open(&self) -> MutexGuard<'_, HashMap<u64, AbortHandle>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Fails with what is wrong.
fn request_of(message: &Members, id: u64) -> Result<http::Request<Body>, String> {
    let label = |name: &str, absent: &str| {
        let Some(given) = message.given(name) else {
            return Ok(absent.to_owned());
        };
        let text = given.string().unwrap_or_default();
        Caller::check_label(&text).map_err(|rule| format!("The {name} {rule}."))?;
        Ok::<_, String>(text.into_owned())
    };
    let vouched = Vouched {
        tenant: label("tenant", Caller::DEFAULT_TENANT)?,
        subject: label("subject", "")?,
        claims: object_of(message.given("claims"), "claims")?,
        context: Arc::new(Origin(id)),
    };
    let mut request = http::Request::builder()
        .method(&*message.string("method").unwrap_or_default())
        .uri(&*message.string("path").unwrap_or_default())
        .extension(vouched);
    if message.given("key").is_some() {
        request = request.header("Idempotency-Key", label("key", "")?);
    }
    let body = match message.given("body") {
        Some(body) => body.string().ok_or("The body is no valid text.")?.into(),
        None => String::new(),
    };
    request
        .body(Body::from(body))
        .map_err(|error| format!("No request can be made of this: {error}."))
}

fn problem(detail: &str) -> RawJson {
    ObjectWriter::new().field("detail", detail).finish()
}
