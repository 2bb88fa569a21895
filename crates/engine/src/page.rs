//! A result that is over its cap, in pages that join to it exactly.

use interlock_contract::OutputCap;
use interlock_json::{ObjectWriter, Raw, WriteJson};
use interlock_ledger::Output;

/// Where a page is in its result, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Page {
    /// Where it starts.
    pub offset: usize,
    /// Where the next one starts, if there is one.
    pub next_offset: Option<usize>,
    /// The length of the whole.
    pub total_bytes: usize,
}

impl Page {
    /// The page of `text` at `offset`. It has at least one character, however small the cap.
    pub(crate) fn of(text: &str, offset: usize, max_bytes: usize) -> (Page, &str) {
        let within_cap = text.floor_char_boundary(offset.saturating_add(max_bytes));
        let end = within_cap.max(text.ceil_char_boundary(offset + 1));
        let page = Page {
            offset,
            next_offset: (end < text.len()).then_some(end),
            total_bytes: text.len(),
        };
        (page, &text[offset..end])
    }

    /// The page that is shown first, of a `text` that is over `cap`.
    pub(crate) fn first(text: &str, cap: OutputCap) -> (Page, &str) {
        let mut offset = 0;
        if cap.keeps_tail {
            let last_character = text.floor_char_boundary(text.len() - 1);
            offset = text
                .ceil_char_boundary(text.len() - cap.max_bytes)
                .min(last_character);
        }
        Page::of(text, offset, cap.max_bytes)
    }

    pub(crate) fn range_in_words(self) -> String {
        let end = self.next_offset.unwrap_or(self.total_bytes);
        format!(
            "This is bytes {} to {end} of {}",
            self.offset, self.total_bytes
        )
    }
}

impl WriteJson for Page {
    fn write_json(&self, out: &mut String) {
        ObjectWriter::new()
            .field("offset", self.offset)
            .field("next_offset", self.next_offset)
            .field("total_bytes", self.total_bytes)
            .write_json(out);
    }
}

/// `whole` with `text` as its only text, and the blocks of `others` after that.
pub(crate) fn with_text(whole: &Output, text: &str, others: &[Raw]) -> Output {
    let Output::Mcp(whole) = whole else {
        return Output::Value(text.to_raw());
    };
    let block = ObjectWriter::new()
        .field("type", "text")
        .field("text", text)
        .finish();
    let members = whole.as_raw().members().unwrap_or_default();
    let rest = members.without(&["content", "structuredContent"]);
    Output::Mcp(
        rest.field("content", [&[block.as_raw()], others].concat())
            .finish(),
    )
}
