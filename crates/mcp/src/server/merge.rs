//! The resources and prompts of several upstreams, as those of one.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use interlock_json::{ObjectWriter, RawJson, WriteJson, clip, printable};
use tokio::time::timeout;

use super::serving::Serving;
use super::tools::{ToolResult, Upstream};
use crate::client::Client;
use crate::message::RpcError;
use crate::peer::Peer;

/// One slow server must not hold up the others' lists.
const LIST_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub(super) struct List {
    method: &'static str,
    member: &'static str,
    /// The member that names an item.
    key: &'static str,
}

pub(super) const RESOURCES: List = List {
    method: "resources/list",
    member: "resources",
    key: "uri",
};
pub(super) const TEMPLATES: List = List {
    method: "resources/templates/list",
    member: "resourceTemplates",
    key: "uriTemplate",
};
pub(super) const PROMPTS: List = List {
    method: "prompts/list",
    member: "prompts",
    key: "name",
};

struct Item {
    server: Arc<Client>,
    /// As the client knows it.
    name: String,
    definition: RawJson,
}

impl Serving<'_> {
    pub(super) async fn merged(
        &self,
        upstreams: &[Arc<dyn Upstream>],
        list: List,
    ) -> Result<ToolResult, RpcError> {
        self.refuse_cursor()?;
        let shown = |item: Item| {
            let members = item.definition.as_raw().members().unwrap_or_default();
            members.without(&[list.key]).field(list.key, &item.name)
        };
        let items: Vec<_> = items(upstreams, list, self.peer)
            .await
            .into_iter()
            .map(shown)
            .collect();
        Ok(ToolResult::of(
            self.uncached(ObjectWriter::new().field(list.member, items)),
        ))
    }
}

/// Of several upstreams, each prompt is named `PLUGIN.NAME`. A URI that two list is the first one's.
async fn items(upstreams: &[Arc<dyn Upstream>], list: List, peer: &Arc<Peer>) -> Vec<Item> {
    let of_one = async |upstream: &Arc<dyn Upstream>| {
        let listing = async {
            let server = upstream.connect(peer).await?;
            Ok((
                server
                    .list(list.method, list.member, Some(peer))
                    .await
                    .map_err(|error| error.message)?,
                server,
            ))
        };
        let listed = timeout(LIST_TIMEOUT, listing)
            .await
            .unwrap_or_else(|_| Err("it did not answer in time".to_owned()));
        let left_out = |why: &String| {
            tracing::warn!(
                "the {} of `{}` are left out: {}",
                list.member,
                upstream.name(),
                printable(why)
            )
        };
        let (definitions, server) = listed.inspect_err(left_out).ok()?;
        let prefix = if upstreams.len() > 1 && list.key == "name" {
            format!("{}.", upstream.name())
        } else {
            String::new()
        };
        let item = |definition: RawJson| {
            let name = format!("{prefix}{}", definition.as_raw().get(list.key)?.string()?);
            Some(Item {
                server: server.clone(),
                name,
                definition,
            })
        };
        Some(definitions.into_iter().filter_map(item).collect::<Vec<_>>())
    };
    let (mut names, mut listings) = (HashSet::new(), Vec::new());
    for upstream in upstreams {
        listings.push(of_one(upstream));
    }
    join_all(listings)
        .await
        .into_iter()
        .flatten()
        .flatten()
        .filter(|item| names.insert(item.name.clone()))
        .collect()
}

/// The server, and its own name for the prompt.
pub(super) async fn owner_of_prompt(
    upstreams: &[Arc<dyn Upstream>],
    name: &str,
    peer: &Arc<Peer>,
) -> Result<(Arc<Client>, RawJson), RpcError> {
    let own_name = |upstream: &Arc<dyn Upstream>| match upstreams.len() {
        1 => Some(name),
        _ => name.strip_prefix(upstream.name())?.strip_prefix('.'),
    };
    let owner = upstreams
        .iter()
        .filter_map(|upstream| Some((upstream, own_name(upstream)?)))
        .min_by_key(|(_, own)| own.len());
    let (upstream, own) = owner.ok_or_else(|| {
        RpcError::invalid_params(format!("There is no prompt {:?}.", clip(name, 200)))
    })?;
    Ok((
        upstream.connect(peer).await.map_err(RpcError::internal)?,
        own.to_raw(),
    ))
}

/// The server that lists the URI, or else the one with the most alike URI or template of its scheme.
pub(super) async fn owner_of_resource(
    upstreams: &[Arc<dyn Upstream>],
    uri: &str,
    peer: &Arc<Peer>,
) -> Result<Arc<Client>, RpcError> {
    if let [only] = upstreams {
        return only.connect(peer).await.map_err(RpcError::internal);
    }
    let (listed, templates) = tokio::join!(
        items(upstreams, RESOURCES, peer),
        items(upstreams, TEMPLATES, peer)
    );
    let likeness = |item: &Item| {
        let shared = item
            .name
            .bytes()
            .zip(uri.bytes())
            .take_while(|(a, b)| a == b)
            .count();
        (
            item.name == uri,
            item.name.as_bytes().get(shared) == Some(&b'{'),
            shared,
        )
    };
    let same_scheme = |item: &Item| item.name.split(':').next() == uri.split(':').next();
    let best = listed
        .into_iter()
        .chain(templates)
        .rev()
        .filter(same_scheme)
        .max_by_key(likeness);
    let code = if peer.profile.version.is_modern() {
        RpcError::INVALID_PARAMS
    } else {
        RpcError::RESOURCE_NOT_FOUND
    };
    let data = Some(ObjectWriter::new().field("uri", clip(uri, 2000)).finish());
    best.map(|item| item.server).ok_or_else(|| RpcError {
        data,
        ..RpcError::new(code, "Resource not found.")
    })
}
