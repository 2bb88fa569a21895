//! A server's lists, through all their pages.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use interlock_json::{ObjectWriter, Raw, RawJson, WriteJson};

use super::connection::Client;
use super::rounds::Call;
use crate::headers::MirroredArguments;
use crate::message::RpcError;
use crate::peer::Peer;
use crate::sync::lock;

/// Bounds a server whose cursors never end.
const MAX_PAGES: usize = 1000;
const MAX_BYTES: usize = 64 << 20;

impl Client {
    /// Every definition, unjudged, so that one bad entry spoils no other.
    pub async fn list_tools(&self, peer: Option<&Arc<Peer>>) -> Result<Vec<RawJson>, RpcError> {
        let tools = self.list("tools/list", "tools", peer).await?;
        if self.version().is_modern() {
            let marked = tools
                .iter()
                .filter(|tool| tool.as_str().contains("x-mcp-header"));
            *lock(&self.mirrored) = marked.filter_map(mirrored_arguments).collect();
        } else if self.has_tasks() {
            *lock(&self.tools_needing_tasks) =
                tools.iter().filter_map(name_if_needs_task).collect();
        }
        Ok(tools)
    }

    /// Whether the server may have other tools than when this was last asked.
    pub fn take_tools_changed(&self) -> bool {
        self.inbox().tools_changed.swap(false, Ordering::Relaxed)
    }

    /// Says that they are still to be listed.
    pub fn mark_tools_changed(&self) {
        self.inbox().tools_changed.store(true, Ordering::Relaxed);
    }

    /// As [`Client::take_tools_changed`], but it leaves the mark as it is.
    pub fn has_tools_changed(&self) -> bool {
        self.inbox().tools_changed.load(Ordering::Relaxed)
    }

    /// The items under `member`. A server without the method has none.
    pub(crate) async fn list(
        &self,
        method: &str,
        member: &str,
        peer: Option<&Arc<Peer>>,
    ) -> Result<Vec<RawJson>, RpcError> {
        let (mut items, mut cursor, mut bytes) = (Vec::new(), None::<RawJson>, 0);
        for _ in 0..MAX_PAGES {
            let params = ObjectWriter::new()
                .optional("cursor", cursor.as_ref())
                .finish();
            let page = match self
                .call(Call {
                    peer,
                    ..Call::new(method, &params)
                })
                .await
                .into_outcome()
            {
                Err(error) if error.code == RpcError::METHOD_NOT_FOUND => return Ok(items),
                page => page?,
            };
            let listed = page.as_raw().get(member).and_then(Raw::items);
            let listed = listed.ok_or_else(|| {
                RpcError::internal(format!("its answer to {method} has no {member}"))
            })?;
            // A server that ends its list with an empty cursor takes that for the start.
            let is_empty = |cursor: &RawJson| cursor.as_str() == "\"\"";
            let first = listed.first().map(WriteJson::to_raw);
            if cursor.as_ref().is_some_and(is_empty) && first.as_ref() == items.first() {
                return Ok(items);
            }
            items.extend(listed.iter().map(WriteJson::to_raw));
            // Only from 2026-07-28 is an empty cursor a cursor.
            let leads_on = |next: &str| !next.is_empty() || self.version().is_modern();
            let next = page
                .as_raw()
                .get("nextCursor")
                .filter(|next| next.string().is_some_and(|next| leads_on(&next)));
            (cursor, bytes) = (next.map(|next| next.to_raw()), bytes + page.as_str().len());
            if cursor.is_none() {
                return Ok(items);
            }
            if bytes > MAX_BYTES {
                break;
            }
        }
        Err(RpcError::internal(format!(
            "its answer to {method} has over {MAX_PAGES} pages or 64 MiB"
        )))
    }
}

fn name_if_needs_task(definition: &RawJson) -> Option<String> {
    let definition = definition.as_raw().members()?;
    let support = definition.object("execution").string("taskSupport")?;
    (support == "required").then_some(definition.string("name")?.into())
}

fn mirrored_arguments(definition: &RawJson) -> Option<(String, MirroredArguments)> {
    let definition = definition.parse().ok()?;
    Some((
        definition.get("name")?.as_str()?.into(),
        MirroredArguments::of(definition.get("inputSchema")?),
    ))
}
