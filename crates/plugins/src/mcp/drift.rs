//! Holds a server's tools against those that the lock has pinned.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use interlock_contract::diff::drift;
use interlock_json::{Json, RawJson, printable};

use crate::sync::lock;

/// A server's definitions at one moment, by name.
pub(super) struct Listing(pub HashMap<String, RawJson>);

/// What one contract's upstream tool was.
pub(super) struct Pin {
    pub tool: String,
    pub upstream_name: String,
    pub definition: Json,
    /// The definition that was last judged, with the reason for a quarantine.
    pub judged: Mutex<Option<(Option<RawJson>, Option<String>)>>,
}

impl Listing {
    pub(super) fn of(definitions: &[RawJson]) -> Arc<Self> {
        let named = |definition: &RawJson| {
            Some((
                definition.as_raw().get("name")?.string()?.into(),
                definition.clone(),
            ))
        };
        Arc::new(Listing(
            definitions.iter().rev().filter_map(named).collect(),
        ))
    }
}

impl Pin {
    /// The reason for a quarantine, if the change is incompatible. Each change is logged once.
    pub fn judge(&self, listing: &Listing) -> Option<String> {
        let current = listing.0.get(&self.upstream_name);
        let mut judged = lock(&self.judged);
        if let Some((_, verdict)) = judged.as_ref().filter(|(seen, _)| seen.as_ref() == current) {
            return verdict.clone();
        }
        let changes = drift(
            &self.upstream_name,
            &self.definition,
            current.and_then(|current| current.parse().ok()).as_ref(),
        );
        let said = |breaking: bool| {
            let messages: Vec<_> = changes
                .iter()
                .filter(|change| change.breaking == breaking)
                .map(|change| &*change.message)
                .collect();
            (!messages.is_empty()).then(|| printable(&messages.join(" ")).into_owned())
        };
        let verdict = said(true);
        match (&verdict, said(false)) {
            (Some(why), _) => tracing::error!(
                "{} is quarantined, since its upstream has changed. {why} See `interlock check --upstream`",
                self.tool
            ),
            (None, Some(what)) => {
                tracing::warn!(
                    "the upstream of {} has changed, compatibly. {what}",
                    self.tool
                )
            }
            (None, None) => {}
        }
        *judged = Some((current.cloned(), verdict.clone()));
        verdict
    }
}
