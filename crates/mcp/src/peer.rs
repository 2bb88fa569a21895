//! The client of one request, as the server that works on it can reach it, in either generation.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use interlock_json::{Members, ObjectWriter, Raw, RawJson, WriteJson};
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use crate::message::{Message, Request, RpcError};
use crate::meta;
use crate::profile::Profile;
use crate::question::Questions;
use crate::response::{ClientSender, send};
use crate::session::{LogLevel, Session};
use crate::sync::lock;
use crate::task::Handover;
use crate::url_question::{self, ELICIT};

/// How long a client, and so perhaps a person, gets to answer.
pub(crate) const ANSWER_TIMEOUT: Duration = Duration::from_secs(600);

/// The way back to the client of a request, for notifications and questions.
pub struct Peer {
    /// The client's revision and capabilities.
    pub profile: Profile,
    /// `None` for an HTTP client that has no session.
    pub session: Option<Arc<Session>>,
    /// The client has asked for the request to be cancelled.
    pub(crate) cancelled: CancellationToken,
    /// Answers that came with the request itself.
    pub(crate) first_answers: Option<RawJson>,
    pub(crate) questions: Questions,
    /// Whether a question can reach the client during this request.
    pub(crate) can_ask: bool,
    /// Set if the client would take a task in place of a result.
    pub(crate) handover: Option<Arc<Handover>>,
    /// Whether a modern server is told that this request's client has tasks.
    pub(crate) takes_modern_tasks: bool,
    stream: Mutex<RequestStream>,
    waits: Mutex<Waits>,
    client_error: Mutex<Option<RpcError>>,
}

/// Where a request's notifications go, and which are wanted. A continuation replaces it.
#[derive(Clone, Default)]
struct RequestStream {
    sender: Option<ClientSender>,
    progress_token: Option<RawJson>,
    log_level: Option<LogLevel>,
}

#[derive(Default)]
struct Waits {
    open: usize,
    since: Option<Instant>,
    before: Duration,
}

impl Peer {
    /// A client between its requests.
    pub(crate) fn new(profile: Profile, session: Option<Arc<Session>>) -> Self {
        Peer {
            profile,
            session,
            cancelled: CancellationToken::new(),
            first_answers: None,
            questions: Questions::default(),
            can_ask: false,
            handover: None,
            takes_modern_tasks: false,
            stream: Mutex::default(),
            waits: Mutex::default(),
            client_error: Mutex::default(),
        }
    }

    pub(crate) fn of(
        request: &Request,
        profile: Profile,
        session: Option<Arc<Session>>,
        sender: ClientSender,
        takes_tasks: bool,
    ) -> Self {
        let may_become_task = takes_tasks && request.method == "tools/call";
        let wish = request
            .params
            .given("task")
            .filter(|_| !profile.version.is_modern());
        let handover = may_become_task.then(|| Handover::new(wish.map(|wish| wish.to_raw())));
        let has_channel = match profile.version.is_modern() {
            true => matches!(
                &*request.method,
                "tools/call" | "prompts/get" | "resources/read"
            ),
            false => session.is_some(),
        };
        let peer = Peer {
            can_ask: has_channel && profile.can_be_asked(),
            handover: handover.map(Arc::new),
            takes_modern_tasks: takes_tasks && profile.version.is_modern(),
            first_answers: request
                .params
                .given("inputResponses")
                .map(|answers| answers.to_raw()),
            ..Peer::new(profile, session)
        };
        peer.continue_with(request, sender);
        peer
    }

    pub(crate) fn continue_with(&self, request: &Request, sender: ClientSender) {
        let log_level = match self.profile.version.is_modern() {
            true => LogLevel::of(&request.meta, meta::LOG_LEVEL),
            false => self
                .session
                .as_ref()
                .and_then(|session| *lock(&session.log_level))
                .or(Some(LogLevel::ALL)),
        };
        let progress_token = request
            .meta
            .given(meta::PROGRESS_TOKEN)
            .map(|token| token.to_raw());
        *lock(&self.stream) = RequestStream {
            sender: Some(sender),
            progress_token,
            log_level,
        };
    }

    /// Whether a call may wait for this client: for its answers, or as a task that it follows.
    pub fn may_be_waited_for(&self) -> bool {
        self.profile.can_be_asked() || self.handover.is_some()
    }

    /// How long the client has been waited for, in all.
    pub fn waited(&self) -> Duration {
        let waits = lock(&self.waits);
        waits.before + waits.since.map(|since| since.elapsed()).unwrap_or_default()
    }

    /// An error of the server's that is meant for the client, and not for a model.
    pub fn take_client_error(&self) -> Option<RpcError> {
        lock(&self.client_error).take()
    }

    pub(crate) fn set_client_error(&self, error: &RpcError) {
        *lock(&self.client_error) = Some(error.clone());
    }

    pub(crate) fn wants_progress(&self) -> bool {
        lock(&self.stream).progress_token.is_some()
    }

    pub(crate) fn log_level(&self) -> Option<LogLevel> {
        lock(&self.stream).log_level
    }

    /// Sends a notification on the request's own stream, if the client wants it.
    pub(crate) fn notify(&self, method: &str, params: &Members) {
        let stream = lock(&self.stream).clone();
        let params = match (method, stream.progress_token, stream.log_level) {
            ("notifications/progress", None, _) | ("notifications/message", _, None) => return,
            ("notifications/message", _, least) if LogLevel::of(params, "level") < least => return,
            ("notifications/progress", token, _) => params
                .without(&[meta::PROGRESS_TOKEN])
                .field(meta::PROGRESS_TOKEN, token),
            _ => params.without(&[]),
        };
        self.send(Message::call(None, method, params));
    }

    pub(crate) fn send(&self, message: RawJson) -> bool {
        send(lock(&self.stream).sender.as_ref(), message)
    }

    /// Relays a request of a legacy server.
    pub(crate) async fn ask(&self, method: &str, params: &RawJson) -> Result<RawJson, RpcError> {
        const KEY: &str = "input";
        let session = self
            .session
            .as_ref()
            .filter(|_| !self.profile.version.is_modern());
        if !self.can_ask || !self.profile.can_answer(method) {
            return Err(RpcError::new(
                RpcError::METHOD_NOT_FOUND,
                format!("the client does not take {method}"),
            ));
        }
        let fitted = params.as_raw().members().filter(|_| method == ELICIT);
        let fitted = fitted.map(|params| url_question::fit(&params, &self.profile));
        let params = fitted.as_ref().unwrap_or(params);
        self.await_answer(async {
            if let Some(session) = session {
                let sender = lock(&self.stream).sender.clone();
                return session.ask(sender, method, params).await;
            }
            let request = ObjectWriter::new()
                .field("method", method)
                .field("params", params);
            let requests = ObjectWriter::new().field(KEY, request).finish();
            while let Some(answers) = self.questions.ask(requests.clone()).await {
                if let Some(answer) = answers
                    .as_raw()
                    .get(KEY)
                    .filter(|answer| answer.is_object())
                {
                    return Ok(answer.to_raw());
                }
            }
            Err(RpcError::internal("the client has gone"))
        })
        .await
    }

    /// Relays the `inputRequests` of a modern server, and gives the `inputResponses`.
    pub(crate) async fn ask_all(&self, requests: Raw<'_>) -> Result<RawJson, RpcError> {
        if self.can_ask && self.profile.version.is_modern() {
            let asking = self
                .questions
                .ask(url_question::fit_all(requests, &self.profile));
            return self
                .await_answer(async {
                    asking
                        .await
                        .ok_or_else(|| RpcError::internal("the client has gone"))
                })
                .await;
        }
        let (requests, mut answers) = (requests.members().unwrap_or_default(), ObjectWriter::new());
        let requests: Vec<_> = requests.iter().collect();
        for (key, request) in requests {
            let request = request.members().unwrap_or_default();
            let (method, mut params) = (
                request.string("method").unwrap_or_default(),
                request.object("params").without(&[]),
            );
            // The old generation names each elicitation by URL.
            if request.object("params").given("url").is_some()
                && request.object("params").get("elicitationId").is_none()
            {
                params = params.field("elicitationId", key);
            }
            answers = answers.field(key, self.ask(&method, &params.finish()).await?);
        }
        Ok(answers.finish())
    }

    /// The client counts as waited for until the result is dropped.
    pub(crate) fn waiting(&self) -> impl Drop {
        let mut waits = lock(&self.waits);
        (waits.open, waits.since) = (waits.open + 1, waits.since.or_else(|| Some(Instant::now())));
        scopeguard::guard((), |()| {
            let mut waits = lock(&self.waits);
            waits.open -= 1;
            if waits.open == 0 {
                let since = waits.since.take();
                waits.before += since.map(|since| since.elapsed()).unwrap_or_default();
            }
        })
    }

    async fn await_answer(
        &self,
        asking: impl Future<Output = Result<RawJson, RpcError>>,
    ) -> Result<RawJson, RpcError> {
        let _waiting = self.waiting();
        match self
            .cancelled
            .run_until_cancelled(timeout(ANSWER_TIMEOUT, asking))
            .await
        {
            Some(Ok(answer)) => answer,
            Some(Err(_)) => Err(RpcError::internal(
                "the client did not answer within 10 minutes",
            )),
            None => Err(RpcError::new(
                RpcError::CANCELLED,
                "the client cancelled its request",
            )),
        }
    }
}
