//! Requests that are no tool calls, passed to the upstream that they are for.

use std::sync::Arc;
use std::time::Duration;

use interlock_json::{ObjectWriter, RawJson};
use tokio::time::timeout;

use super::merge::{PROMPTS, RESOURCES, TEMPLATES};
use super::serving::Serving;
use super::tools::ToolResult;
use super::{listen, merge};
use crate::client::{Call, Client};
use crate::message::RpcError;
use crate::meta;
use crate::sync::lock;

/// It must leave time for the client's own answers.
const RELAY_TIMEOUT: Duration = Duration::from_secs(3600);

impl Serving<'_> {
    pub(super) async fn relay(&self, wrapped: Option<Arc<Client>>) -> Result<ToolResult, RpcError> {
        let (params, method) = (&self.request.params, &*self.request.method);
        let (resources, prompts) = (&self.offer.resources[..], &self.offer.prompts[..]);
        let text = |members: &interlock_json::Members, name: &str| {
            members
                .string(name)
                .map(String::from)
                .ok_or_else(|| RpcError::invalid_params(format!("{name} must be a string.")))
        };
        match (method, wrapped) {
            ("resources/subscribe", _) if !resources.is_empty() => {
                listen::subscribe(self, text(params, "uri")?).await
            }
            ("resources/unsubscribe", _) if !resources.is_empty() => {
                let uri = text(params, "uri")?;
                self.peer
                    .session
                    .iter()
                    .for_each(|session| drop(lock(&session.subscriptions).remove(&uri)));
                Ok(ToolResult::default())
            }
            (_, Some(server)) if !method.starts_with("tasks/") => self.forward(&server, &[]).await,
            (_, Some(server)) if self.shares_tasks_with(&server) => self.about_task(&server).await,
            ("resources/list", _) if !resources.is_empty() => {
                self.merged(resources, RESOURCES).await
            }
            ("resources/templates/list", _) if !resources.is_empty() => {
                self.merged(resources, TEMPLATES).await
            }
            ("prompts/list", _) if !prompts.is_empty() => self.merged(prompts, PROMPTS).await,
            ("resources/read", _) if !resources.is_empty() => {
                self.forward(
                    &*merge::owner_of_resource(resources, &text(params, "uri")?, self.peer).await?,
                    &[],
                )
                .await
            }
            ("prompts/get", _) if !prompts.is_empty() => {
                let (server, name) =
                    merge::owner_of_prompt(prompts, &text(params, "name")?, self.peer).await?;
                self.forward(&server, &[("name", name)]).await
            }
            ("completion/complete", _) if !(prompts.is_empty() && resources.is_empty()) => {
                let subject = params.object("ref");
                let (server, changed) = if text(&subject, "type")? == "ref/prompt" {
                    let (server, name) =
                        merge::owner_of_prompt(prompts, &text(&subject, "name")?, self.peer)
                            .await?;
                    (server, subject.without(&["name"]).field("name", name))
                } else {
                    (
                        merge::owner_of_resource(resources, &text(&subject, "uri")?, self.peer)
                            .await?,
                        subject.without(&[]),
                    )
                };
                if !server.offers("completions") {
                    let none = ObjectWriter::new().field("values", Vec::<bool>::new());
                    return Ok(ToolResult::of(
                        ObjectWriter::new().field("completion", none),
                    ));
                }
                self.forward(&server, &[("ref", changed.finish())]).await
            }
            _ => Err(RpcError::method_not_found(method)),
        }
    }

    /// Sends the request on, with `changes` to its params, and gives the result in the client's generation.
    pub(super) async fn forward(
        &self,
        server: &Client,
        changes: &[(&str, RawJson)],
    ) -> Result<ToolResult, RpcError> {
        let Serving { request, peer, .. } = self;
        let dropped: Vec<_> = changes
            .iter()
            .map(|(name, _)| *name)
            .chain(["_meta", "inputResponses", "task"])
            .collect();
        let params = request
            .params
            .without(&dropped)
            .fields(changes.iter().map(|(name, value)| (*name, value)))
            .finish();
        let passed_on = ObjectWriter::new()
            .fields(
                request
                    .meta
                    .iter()
                    .filter(|(key, _)| !meta::is_per_hop(key)),
            )
            .finish();
        let call = Call {
            meta: Some(&passed_on),
            peer: Some(peer),
            tenant: Some(self.tools.tenant()),
            ..Call::new(&request.method, &params)
        };
        let late = |_| RpcError::internal("The server did not answer within an hour.");
        let result = timeout(RELAY_TIMEOUT, server.call(call))
            .await
            .map_err(late)?
            .into_outcome();
        let result = result.map_err(|error| self.in_clients_generation(error))?;

        let members = result
            .as_raw()
            .members()
            .ok_or_else(|| RpcError::internal("The server's result is not an object."))?;
        let is_cacheable = request.method.ends_with("/list") || request.method == "resources/read";
        // A server's own hints hold only where all of its callers are shown the same.
        let keeps_hints = self.offer.wrapped.is_some()
            && members.get("ttlMs").is_some()
            && peer.profile.version.is_modern();
        let fields = match is_cacheable && !keeps_hints {
            true => self.uncached(members.without(&["resultType", "_meta", "ttlMs", "cacheScope"])),
            false if request.method == "prompts/get" && members.get("messages").is_some() => {
                let fit = |message| peer.profile.version.fit_message(message);
                let messages: Vec<_> = members.list("messages").into_iter().map(fit).collect();
                let others = members.without(&["resultType", "_meta", "messages"]);
                others.field("messages", messages)
            }
            false => members.without(&["resultType", "_meta"]),
        };
        let meta = ObjectWriter::new().fields(
            members
                .object("_meta")
                .iter()
                .filter(|(key, _)| !meta::is_per_hop(key)),
        );
        Ok(ToolResult {
            fields,
            meta,
            receipt: None,
        })
    }

    fn in_clients_generation(&self, error: RpcError) -> RpcError {
        match error.code {
            RpcError::RESOURCE_NOT_FOUND if self.peer.profile.version.is_modern() => RpcError {
                code: RpcError::INVALID_PARAMS,
                ..error
            },
            _ => error,
        }
    }
}
