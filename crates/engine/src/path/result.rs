//! The answer of a call that was made earlier, in pages.

use std::sync::Arc;
use std::time::Duration;

use interlock_json::WriteJson;
use interlock_ledger::{Call, Caller, Output, Query, Status, StoreError, caller_name};

use crate::answer::Answer;
use crate::capacity::Claim;
use crate::engine::{Engine, Pool};
use crate::page::Page;

/// Why there is no answer to give.
#[derive(Debug, thiserror::Error)]
pub enum NoResult {
    /// The caller has made or joined no call with this id.
    #[error("there is no such call")]
    NoSuchCall,
    /// The text reads on from "the offset".
    #[error("the offset {0}")]
    BadOffset(String),
    /// The ledger cannot be read.
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Engine {
    /// The answer of a call that the caller made or joined, once it has settled or after `patience`.
    /// `offset` picks a page of its result.
    pub async fn result(
        &self,
        caller: &Caller,
        call_id: &str,
        patience: Duration,
        offset: Option<usize>,
    ) -> Result<Answer, NoResult> {
        let mut call = self.find_own(caller, call_id).await?;
        let claim = Claim {
            tenant: &caller.tenant,
            tool: &call.intent().tool,
            plugin: None,
            bytes: 0,
        };
        // Without capacity to wait, the caller is told how the call stands now.
        if let Ok(_place) = self.enter(Pool::Waits, claim) {
            let is_open = |call: &Call| !call.is_settled() && !call.is_damaged();
            call = self
                .ledger
                .wait_while(call, patience, self.closing.cancelled(), is_open)
                .await;
        }
        if !call.is_settled() {
            return Ok(Answer::of(&call));
        }
        if let Some(offset) = offset
            && let Some(text) = self.pages.get(&call)
        {
            return page_of(Answer::of(&call), &text, offset);
        }

        if call.output.is_none() {
            call = self
                .ledger
                .find(call_id)
                .await?
                .ok_or(NoResult::NoSuchCall)?;
        }
        let whole = self.generation().trim(Answer::of(&call));
        let answer = match (offset, self.text_over_cap(&call, &whole, offset)) {
            (Some(offset), Some(text)) => page_of(whole, &text, offset)?,
            (Some(1..), None) if call.status() == Status::Succeeded => {
                return Err(NoResult::BadOffset(
                    "must be 0, since this result was not cut".into(),
                ));
            }
            _ => whole.first_page(),
        };
        self.hand_over(&call, None);
        Ok(answer)
    }

    /// Without its output.
    async fn find_own(&self, caller: &Caller, call_id: &str) -> Result<Call, NoResult> {
        let mut found = self.ledger.find_without_output(call_id).await?;
        if found.is_none() {
            self.flush().await;
            found = self.ledger.find_without_output(call_id).await?;
        }
        let call = found.ok_or(NoResult::NoSuchCall)?;
        if call.first_intent.tenant != caller.tenant {
            return Err(NoResult::NoSuchCall);
        }
        if call.first_intent.subject != caller.subject {
            let names = vec![caller_name(call_id, &caller.subject)];
            if self
                .ledger
                .load(Query {
                    names,
                    ..Query::default()
                })
                .await?
                .calls
                .is_empty()
            {
                return Err(NoResult::NoSuchCall);
            }
        }
        Ok(call)
    }

    /// It is kept for the next pages, if one was asked for.
    fn text_over_cap(
        &self,
        call: &Call,
        whole: &Answer,
        offset: Option<usize>,
    ) -> Option<Arc<String>> {
        if offset.is_none() || call.status() != Status::Succeeded {
            return None;
        }
        let (text, _) = whole
            .output
            .as_ref()?
            .text_over(call.terms().output_cap?.max_bytes)?;
        Some(self.pages.put(call, text.into_owned()))
    }
}

fn page_of(answer: Answer, text: &str, offset: usize) -> Result<Answer, NoResult> {
    if offset >= text.len() || !text.is_char_boundary(offset) {
        let why = format!(
            "must start a character below byte {}; use a page's next_offset",
            text.len()
        );
        return Err(NoResult::BadOffset(why));
    }
    let max_bytes = answer.cap.map_or(usize::MAX, |cap| cap.max_bytes);
    let (page, shown) = Page::of(text, offset, max_bytes);
    Ok(Answer {
        output: Some(Output::Value(shown.to_raw())),
        page: Some(page),
        ..answer
    })
}
