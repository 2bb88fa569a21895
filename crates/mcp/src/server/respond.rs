//! The result of each method.

use std::sync::Arc;

use interlock_json::{ObjectWriter, Raw, RawJson, WriteJson};

use super::listen;
use super::serving::Serving;
use super::tools::Outcome;
use super::tools::{Offer, ToolCall, ToolResult};
use crate::client::Client;
use crate::identity::{Identity, own_info};
use crate::message::RpcError;
use crate::meta;
use crate::peer::Peer;
use crate::revision::text_block;
use crate::session::LogLevel;
use crate::sync::lock;
use crate::task::{tools_without_tasks, without_tasks};
use crate::url_question::{self, ELICIT};
use crate::version::Version;

/// The methods that only the old generation has.
const REMOVED: [&str; 5] = [
    "initialize",
    "ping",
    "logging/setLevel",
    "resources/subscribe",
    "resources/unsubscribe",
];

impl Serving<'_> {
    pub async fn respond(mut self) -> Outcome {
        let (method, is_modern) = (&*self.request.method, self.peer.profile.version.is_modern());
        if (is_modern && REMOVED.contains(&method))
            || (!is_modern && method == "subscriptions/listen")
        {
            return Err(RpcError::method_not_found(method));
        }
        let mut info = None;
        let mut result = match method {
            "ping" => ToolResult::default(),
            "subscriptions/listen" => {
                self.offer = Offer::default();
                Box::pin(listen::serve(&self)).await?
            }
            _ if self
                .peer
                .first_answers
                .as_ref()
                .is_some_and(url_question::is_declined) =>
            {
                self.failure_in_words(
                    "Nothing was done: the user did not open the address.".into(),
                )?
            }
            _ => {
                let wrapped = self.wrapped().await;
                info = wrapped
                    .as_ref()
                    .ok()
                    .and_then(|client| Some(client.as_ref()?.identity.info.clone()));
                match self.result(wrapped).await {
                    Err(error) if error.code == RpcError::URL_ELICITATION_REQUIRED => {
                        if let Some(question) = self.url_question(&error) {
                            return Ok((question, None));
                        }
                        self.url_in_words(error)?
                    }
                    result => result?,
                }
            }
        };
        if is_modern {
            result.fields = result.fields.field("resultType", "complete");
            result.meta = result
                .meta
                .field(meta::SERVER_INFO, info.unwrap_or_else(own_info));
        }
        Ok((
            result
                .fields
                .optional("_meta", Some(result.meta).filter(|meta| !meta.is_empty()))
                .finish(),
            result.receipt,
        ))
    }

    /// A modern client asks its user, and makes the request again. One that has just answered is not asked twice.
    fn url_question(&self, error: &RpcError) -> Option<RawJson> {
        let Peer { profile, .. } = &**self.peer;
        let can_ask =
            profile.version.is_modern() && self.peer.can_ask && profile.can_answer(ELICIT);
        if !can_ask || self.peer.first_answers.is_some() {
            return None;
        }
        let question = ObjectWriter::new()
            .field("resultType", "input_required")
            .field("inputRequests", url_question::requests_for(error, profile)?);
        Some(question.finish())
    }

    /// The error stays as it is only for a client that has it.
    fn url_in_words(&self, error: RpcError) -> Result<ToolResult, RpcError> {
        let Peer { profile, .. } = &**self.peer;
        if !profile.version.is_modern() && profile.takes_urls() {
            return Err(error);
        }
        self.failure_in_words(url_question::error_in_words(&error))
    }

    fn failure_in_words(&self, words: String) -> Result<ToolResult, RpcError> {
        if self.request.method != "tools/call" {
            return Err(RpcError::internal(words));
        }
        let result = ObjectWriter::new().field("content", vec![text_block(&words)]);
        Ok(ToolResult::of(result.field("isError", true)))
    }

    async fn wrapped(&self) -> Result<Option<Arc<Client>>, RpcError> {
        match &self.offer.wrapped {
            Some(server) => server
                .connect(self.peer)
                .await
                .map(Some)
                .map_err(RpcError::internal),
            None => Ok(None),
        }
    }

    async fn result(
        &self,
        wrapped: Result<Option<Arc<Client>>, RpcError>,
    ) -> Result<ToolResult, RpcError> {
        let Serving {
            request,
            peer,
            tools,
            ..
        } = self;
        let fields = match &*request.method {
            "tools/call" => {
                let name = request.params.string("name");
                let name = name.ok_or_else(|| {
                    RpcError::invalid_params("params.name must be the tool's name.")
                })?;
                if let Ok(Some(server)) = wrapped.as_ref()
                    && server.take_tools_changed()
                {
                    self.adopt(server).await.ok();
                }
                let arguments = request.params.given("arguments");
                return tools
                    .call(ToolCall {
                        name: &name,
                        arguments,
                        meta: &request.meta,
                        peer,
                    })
                    .await;
            }
            "tools/list" => {
                self.refuse_cursor()?;
                let list = match wrapped? {
                    Some(server) if self.shares_tasks_with(&server) => self.adopt(&server).await?,
                    Some(server) => tools_without_tasks(self.adopt(&server).await?),
                    None => tools.list(),
                };
                self.uncached(
                    ObjectWriter::new().field("tools", peer.profile.version.fit_tools(list)),
                )
            }
            "server/discover" => {
                let versions = ObjectWriter::new()
                    .field("supportedVersions", &Version::ALL.map(Version::as_str)[..]);
                self.uncached(self.introduce(versions, wrapped?.as_deref()))
            }
            "initialize" => {
                let server = wrapped?;
                let info = server
                    .as_ref()
                    .map_or_else(own_info, |server| server.identity.info.clone());
                let agreed =
                    ObjectWriter::new().field("protocolVersion", peer.profile.version.as_str());
                self.introduce(agreed.field("serverInfo", info), server.as_deref())
            }
            "logging/setLevel" => {
                let level = LogLevel::of(&request.params, "level");
                let level = level.ok_or_else(|| {
                    RpcError::invalid_params("params.level must be a log level, such as info.")
                })?;
                peer.session
                    .iter()
                    .for_each(|session| *lock(&session.log_level) = Some(level));
                if let Some(server) =
                    wrapped?.filter(|server| server.is_owned() && !server.version().is_modern())
                {
                    return Box::pin(self.forward(&server, &[])).await;
                }
                ObjectWriter::new()
            }
            _ => return Box::pin(self.relay(wrapped?)).await,
        };
        Ok(ToolResult::of(fields))
    }

    async fn adopt(&self, server: &Arc<Client>) -> Result<RawJson, RpcError> {
        Ok(self
            .tools
            .adopt(server, Box::pin(server.list_tools(Some(self.peer))).await?)
            .await)
    }

    fn introduce(&self, fields: ObjectWriter, wrapped: Option<&Client>) -> ObjectWriter {
        let changing = || ObjectWriter::new().field("listChanged", true);
        let Some(Client {
            capabilities,
            identity: Identity { instructions, .. },
            ..
        }) = wrapped
        else {
            let Offer {
                resources,
                prompts,
                all,
                ..
            } = &self.offer;
            let capabilities = ObjectWriter::new()
                .field("tools", changing())
                .optional(
                    "resources",
                    resources
                        .first()
                        .map(|_| changing().field("subscribe", true)),
                )
                .optional("prompts", prompts.first().map(|_| changing()))
                .optional(
                    "completions",
                    resources
                        .first()
                        .or(prompts.first())
                        .map(|_| ObjectWriter::new()),
                )
                .optional("logging", all.first().map(|_| ObjectWriter::new()));
            return fields.field("capabilities", capabilities);
        };
        let has_tools = Raw::get(capabilities.as_raw(), "tools").is_some();
        let capabilities = capabilities.as_raw().members().unwrap_or_default();
        let capabilities = if wrapped.is_some_and(|server| self.shares_tasks_with(server)) {
            capabilities.without(&[])
        } else {
            without_tasks(&capabilities)
        };
        let capabilities = capabilities.optional("tools", (!has_tools).then(ObjectWriter::new));
        fields
            .field("capabilities", capabilities.to_raw())
            .optional("instructions", instructions.as_ref())
    }
}
