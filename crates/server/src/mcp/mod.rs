//! The MCP door: what one agent is given, on stdio or streamable HTTP.

mod result;
mod tools;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{FromRequestParts, Request, State};
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt, stream};
use http::header::{ACCEPT, ALLOW, CACHE_CONTROL, CONTENT_TYPE};
use http::request::Parts;
use http::{HeaderName, StatusCode};
use interlock_engine::Caller;
use interlock_json::RawJson;
use interlock_mcp::Session;
use interlock_mcp::headers::SESSION_ID;
use interlock_mcp::server::{Exchange, StdioClient, Tools, session_stream};

use self::tools::AgentTools;
use crate::body;
use crate::caller::Authenticated;
use crate::doors::Doors;
use crate::labels::{RUN_HEADER, label};
use crate::rejection::{Handled, Rejection, json};
use crate::telemetry::TraceContext;

const KEEP_ALIVE: Duration = Duration::from_secs(15);

impl Doors {
    /// Serves one caller on this process's stdin and stdout. See [`StdioClient::serve`].
    pub async fn serve_stdio(
        self,
        client: StdioClient,
        caller: Caller,
        input_ended: impl FnOnce(),
    ) {
        let hub = self.hub().clone();
        let session = Some(self.engine().new_secret());
        let tools = Arc::new(AgentTools {
            doors: self,
            caller,
            session,
            run_header: None,
            trace: None,
        });
        client
            .serve(hub, tools, tokio::io::stdout(), input_ended)
            .await;
    }
}

/// Who asks, and in which legacy session if in any.
pub(crate) struct McpCaller {
    tools: AgentTools,
    session: Option<Arc<Session>>,
}

impl FromRequestParts<Doors> for McpCaller {
    type Rejection = Rejection;

    async fn from_request_parts(parts: &mut Parts, doors: &Doors) -> Result<Self, Rejection> {
        let Authenticated(caller) = Authenticated::from_request_parts(parts, doors).await?;
        let run_header = label(&parts.headers, RUN_HEADER)?.map(String::from);
        let trace = TraceContext::of_headers(&parts.headers);
        let mut tools = AgentTools {
            doors: doors.clone(),
            caller,
            session: None,
            run_header,
            trace,
        };
        let closing = &doors.hub().closing;
        let session = label(&parts.headers, "Mcp-Session-Id")?
            .map(|id| doors.sessions().find(&tools.caller(), id, closing));
        if let Some(session) = &session
            && session.ended.is_cancelled()
            && !closing.is_cancelled()
        {
            return Err(Rejection::not_found(
                "This session has ended. Begin another with initialize.",
            ));
        }
        tools.session = session.as_ref().map(|session| session.name.clone());
        Ok(McpCaller { tools, session })
    }
}

pub(crate) async fn post(
    State(doors): State<Doors>,
    McpCaller { tools, session }: McpCaller,
    request: Request,
) -> Handled {
    let (head, body) = request.into_parts();
    let text = body::text(body, doors.max_message_bytes()).await?;
    let (begun, id) = doors
        .sessions()
        .begin(&tools.caller(), &text, doors.hub())
        .unzip();
    let exchange = Exchange::begin(
        doors.hub().clone(),
        Arc::new(tools),
        begun.or(session),
        text,
    )
    .await;

    let (outlet, mut early) = Exchange::channel();
    let takes_stream = head.headers.get_all(ACCEPT).iter().any(|kinds| {
        kinds
            .to_str()
            .is_ok_and(|kinds| kinds.contains("text/event-stream"))
    });
    let mut answering = Box::pin(exchange.answer(outlet.downgrade(), Some(head.headers)));
    let outlet = takes_stream.then_some(outlet);
    // The reply is plain JSON, unless something must reach the client before it.
    let mut response = tokio::select! {
        biased;
        answer = &mut answering => match answer {
            None => StatusCode::ACCEPTED.into_response(),
            Some(answer) if early.is_empty() => {
                let status = StatusCode::from_u16(answer.status).unwrap_or(StatusCode::BAD_REQUEST);
                (status, json(answer.text)).into_response()
            }
            Some(answer) => {
                let earlier = std::iter::from_fn(move || early.try_recv().ok());
                events(stream::iter(earlier.chain([answer]).map(|message| message.text)))
            }
        },
        Some(first) = early.recv() => {
            let finishing = async move {
                if let Some((answer, outlet)) = answering.await.zip(outlet) {
                    outlet.send(answer).await.ok();
                }
            };
            let later = stream::poll_fn(move |context| early.poll_recv(context)).map(|message| Some(message.text));
            let rest = stream::select(later, stream::once(finishing).map(|()| None)).filter_map(std::future::ready);
            events(stream::iter([first.text]).chain(rest))
        }
    };
    if let Some(id) = id {
        response
            .headers_mut()
            .insert(SESSION_ID, interlock_mcp::headers::encode(&id));
    }
    Ok(response)
}

/// The stream on which a legacy session is told what belongs to no request.
pub(crate) async fn get(McpCaller { tools, session }: McpCaller) -> Response {
    session.map_or_else(no_session, |session| {
        events(session_stream(Arc::new(tools), session))
    })
}

pub(crate) async fn delete(caller: McpCaller) -> Response {
    let Some(session) = caller.session else {
        return no_session();
    };
    session.ended.cancel();
    StatusCode::OK.into_response()
}

fn no_session() -> Response {
    let detail = "Without an Mcp-Session-Id, this route takes only POST.";
    (
        [(ALLOW, "POST")],
        Rejection::new(StatusCode::METHOD_NOT_ALLOWED, detail),
    )
        .into_response()
}

fn events(messages: impl Stream<Item = RawJson> + Send + 'static) -> Response {
    let frames = stream::unfold(Box::pin(messages), async |mut messages| {
        let frame = match tokio::time::timeout(KEEP_ALIVE, messages.next()).await {
            Ok(message) => format!("event: message\ndata: {}\n\n", message?),
            Err(_) => ": keep-alive\n\n".into(),
        };
        Some((Ok::<_, Infallible>(frame), messages))
    });
    (
        [
            (CONTENT_TYPE, "text/event-stream"),
            (CACHE_CONTROL, "no-cache"),
            // nginx would otherwise gather the stream before it passes it on.
            (HeaderName::from_static("x-accel-buffering"), "no"),
        ],
        Body::from_stream(frames),
    )
        .into_response()
}
