//! A result that is over its cap, in pages that join to it exactly.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use interlock_json::{ObjectWriter, Raw, WriteJson};
use tokio::time::{Instant, sleep};

use crate::{Answer, Call, Engine, Millis, Output, Status, StoreError};

const CACHED_BYTES: usize = 128 << 20;
const CACHED_TEXTS: usize = 64;
const CACHED_FOR: Duration = Duration::from_secs(2);

/// In bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Page {
    pub offset: usize,
    pub next_offset: Option<usize>,
    pub total_bytes: usize,
}

/// Why there is no answer to give.
#[derive(Debug)]
pub enum NoResult {
    NoSuchCall,
    /// Reads on from "the offset".
    BadOffset(String),
    Store(StoreError),
}

/// The texts that are being paged through, so that each page need not load the whole again.
#[derive(Clone, Default)]
pub(crate) struct Cache(Arc<Mutex<VecDeque<Cached>>>);

struct Cached {
    /// The call, and when it settled.
    key: (String, Option<Millis>),
    text: Arc<String>,
    used: Instant,
}

impl Page {
    /// It has at least one character, however small the cap.
    fn of(text: &str, offset: usize, max_bytes: usize) -> (Page, &str) {
        let end = text
            .floor_char_boundary(offset.saturating_add(max_bytes))
            .max(text.ceil_char_boundary(offset + 1));
        (
            Page {
                offset,
                next_offset: Some(end).filter(|end| *end < text.len()),
                total_bytes: text.len(),
            },
            &text[offset..end],
        )
    }

    pub(crate) fn in_words(self, answer: &Answer) -> String {
        let Page {
            offset,
            next_offset,
            total_bytes,
        } = self;
        let shown = format!(
            "This is bytes {offset} to {} of {total_bytes}",
            next_offset.unwrap_or(total_bytes)
        );
        let more = |what, offset| {
            format!(
                "get_result with the call_id {} and the offset {offset} has {what}.",
                answer.id
            )
        };
        match next_offset {
            _ if answer.status != Status::Succeeded => format!("The text was cut. {shown}."),
            Some(next) => format!(
                "The result was cut. {shown}; {}",
                more("the next page", next)
            ),
            None if answer.cap.is_some_and(|cap| cap.keeps_tail) => {
                format!(
                    "The result was cut. {shown}, its end; {}",
                    more("its start", 0)
                )
            }
            None => format!("{shown}: the last page of a result that was cut."),
        }
    }
}

impl WriteJson for Page {
    fn write_json(&self, out: &mut String) {
        let page = ObjectWriter::new()
            .field("offset", self.offset)
            .field("next_offset", self.next_offset);
        page.field("total_bytes", self.total_bytes).write_json(out);
    }
}

impl Answer {
    /// The answer with only the first page of its result, if that is over the cap.
    pub(crate) fn bounded(mut self) -> Self {
        let Some((cap, output)) = self
            .cap
            .zip(self.output.as_ref())
            .filter(|_| self.page.is_none())
        else {
            return self;
        };
        let Some((text, others)) = output.text_over(cap.max_bytes) else {
            return self;
        };
        let offset = match cap.keeps_tail {
            true => text
                .ceil_char_boundary(text.len() - cap.max_bytes)
                .min(text.floor_char_boundary(text.len() - 1)),
            false => 0,
        };
        let (page, shown) = Page::of(&text, offset, cap.max_bytes);
        self.warnings.extend(output.beside(&text, cap.max_bytes));
        (self.output, self.page) = (Some(with_text(output, shown, &others)), Some(page));
        self
    }
}

fn with_text(whole: &Output, text: &str, others: &[Raw]) -> Output {
    let Output::Mcp(whole) = whole else {
        return Output::Value(text.to_raw());
    };
    let text = ObjectWriter::new()
        .field("type", "text")
        .field("text", text)
        .finish();
    let rest = whole
        .as_raw()
        .members()
        .unwrap_or_default()
        .without(&["content", "structuredContent"]);
    Output::Mcp(
        rest.field("content", [&[text.as_raw()], others].concat())
            .finish(),
    )
}

impl Engine {
    /// The answer of `call`, which was loaded without its output, with the page at `offset`.
    pub(crate) async fn page(&self, call: Call, offset: Option<usize>) -> Result<Answer, NoResult> {
        let (cap, key) = (
            call.output_cap.filter(|_| call.status == Status::Succeeded),
            (call.id.clone(), call.settled_at),
        );
        let text = match offset.and_then(|_| self.pages.get(&key)) {
            Some(text) => text,
            None => {
                let whole = self
                    .ledger
                    .find(&call.id)
                    .await
                    .map_err(NoResult::Store)?
                    .ok_or(NoResult::NoSuchCall)?;
                let over = cap
                    .zip(whole.output.as_ref())
                    .and_then(|(cap, output)| output.text_over(cap.max_bytes));
                match (over.map(|(text, _)| text.into_owned()), offset) {
                    (Some(text), Some(_)) => self.pages.put(key, text),
                    (None, Some(1..)) if whole.status == Status::Succeeded => {
                        return Err(NoResult::BadOffset(
                            "must be 0, since this result was not cut".into(),
                        ));
                    }
                    _ => return Ok(Answer::of(&whole).bounded()),
                }
            }
        };
        let offset = offset.unwrap_or(0);
        if offset >= text.len() || !text.is_char_boundary(offset) {
            return Err(NoResult::BadOffset(format!(
                "must start a character below byte {}; use a page's next_offset",
                text.len()
            )));
        }
        let (page, shown) = Page::of(&text, offset, cap.map_or(usize::MAX, |cap| cap.max_bytes));
        Ok(Answer {
            output: Some(Output::Value(shown.to_raw())),
            page: Some(page),
            ..Answer::of(&call)
        })
    }
}

impl Cache {
    fn get(&self, key: &(String, Option<Millis>)) -> Option<Arc<String>> {
        let mut texts = self.texts();
        let cached = texts.iter_mut().find(|cached| cached.key == *key)?;
        cached.used = Instant::now();
        Some(cached.text.clone())
    }

    fn put(&self, key: (String, Option<Millis>), text: String) -> Arc<String> {
        let (text, mut texts) = (Arc::new(text), self.texts());
        if texts.is_empty() {
            tokio::spawn(self.clone().forget_unused());
        }
        texts.push_back(Cached {
            key,
            text: text.clone(),
            used: Instant::now(),
        });
        while texts.len() > CACHED_TEXTS
            || (texts.len() > 1
                && texts.iter().map(|cached| cached.text.len()).sum::<usize>() > CACHED_BYTES)
        {
            texts.pop_front();
        }
        text
    }

    async fn forget_unused(self) {
        loop {
            sleep(CACHED_FOR / 2).await;
            let mut texts = self.texts();
            texts.retain(|cached| cached.used.elapsed() < CACHED_FOR);
            if texts.is_empty() {
                return;
            }
        }
    }

    fn texts(&self) -> MutexGuard<'_, VecDeque<Cached>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
