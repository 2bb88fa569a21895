//! Putting reads in their session's current run, after they have been answered.

use std::collections::HashMap;
use std::sync::Arc;

use interlock_ledger::{Query, Record, RunKey, current_run};

use super::handle::Ledger;

impl Ledger {
    /// A record whose run cannot be looked up is kept in none.
    pub async fn place_in_runs(&self, records: &mut [Record]) {
        let mut runs = HashMap::new();
        let mut is_down = false;
        for record in records {
            let Some(mut change) = record.run.take_if(|change| change.key.is_series) else {
                continue;
            };
            let family = change.key.family();
            if !is_down && !runs.contains_key(&family) {
                match self.current_run_of(&change.key).await {
                    Some(id) => drop(runs.insert(family, id)),
                    None => is_down = true,
                }
            }
            let Some(id) = runs.get(&family) else {
                continue;
            };
            Arc::make_mut(&mut record.write.call.first_intent).run = Some(id.clone());
            change.id.clone_from(id);
            change.admits_call = change.member.is_some();
            record.run = Some(change);
        }
    }

    async fn current_run_of(&self, series: &RunKey) -> Option<String> {
        let query = Query {
            run: Some(series.clone()),
            ..Query::default()
        };
        match self.load(query).await {
            Ok(snapshot) => Some(current_run(series, snapshot.run.as_ref(), snapshot.now)),
            Err(error) => {
                tracing::warn!("some reads are recorded without their run: {error}");
                None
            }
        }
    }
}
