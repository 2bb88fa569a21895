//! What a caller is told.

use interlock_contract::{Omit, OutputCap};
use interlock_json::{Object, ObjectWriter, RawJson};
use interlock_ledger::{Call, Output, Problem, Status};

use crate::page::{Page, with_text};
use crate::trim::{WITHHELD, trim};

/// How a call stands, as its caller is told.
#[derive(Clone, Debug)]
pub struct Answer {
    /// The call's id. A replay has the first call's.
    pub id: String,
    /// Its tool.
    pub tool: String,
    /// Whether it ran.
    pub status: Status,
    /// It is an earlier call's answer, and nothing was sent again.
    pub replayed: bool,
    /// How often it was sent.
    pub attempts: u32,
    /// A success's result, or an MCP tool's own account of its failure.
    pub output: Option<Output>,
    /// Set unless it succeeded.
    pub error: Option<Problem>,
    /// What its caller should know besides.
    pub warnings: Vec<String>,
    /// Set if `output` is one page of the result.
    pub page: Option<Page>,
    pub(crate) cap: Option<OutputCap>,
    /// What has yet to be taken out of `output`.
    pub(crate) omit: Omit,
    /// Of a success.
    pub(crate) http_status: Option<u16>,
    pub(crate) headers: Option<RawJson>,
}

impl Answer {
    pub(crate) fn of(call: &Call) -> Self {
        let status = call.status();
        Answer {
            id: call.id.clone(),
            tool: call.intent().tool.clone(),
            status,
            replayed: false,
            attempts: call.progress.sends.attempts,
            output: match status {
                Status::Succeeded | Status::Failed => call.output.clone(),
                _ => None,
            },
            error: call.problem(),
            warnings: call.warnings(),
            page: None,
            cap: call.terms().output_cap,
            omit: call.terms().omit.clone(),
            http_status: call.progress.http_status,
            headers: call.progress.headers.clone(),
        }
    }

    /// For a call whose record may not say how it stands.
    pub(crate) fn unknown(call: &Call, problem: Problem) -> Self {
        Answer {
            status: Status::Unknown,
            output: None,
            error: Some(problem),
            ..Answer::of(call)
        }
    }

    /// The answer without these paths, and without those that its contract omitted when the call was made.
    pub(crate) fn without(mut self, paths: &Omit) -> Self {
        let mut omit = std::mem::take(&mut self.omit);
        omit.add(paths);
        if let (Some(output), false) = (&self.output, omit.is_empty()) {
            let trimmed = trim(output, &omit);
            self.output = trimmed.output;
            if trimmed.has_withheld {
                self.warnings.push(WITHHELD.into());
            }
        }
        self
    }

    pub(crate) fn header_values(&self) -> Object {
        header_values(self.headers.as_ref())
    }

    /// The answer with only the first page of its result, if that is over the cap.
    pub(crate) fn first_page(mut self) -> Self {
        let (Some(cap), Some(output), None) = (self.cap, &self.output, self.page) else {
            return self;
        };
        let Some((text, others)) = output.text_over(cap.max_bytes) else {
            return self;
        };
        let (page, shown) = Page::first(&text, cap);
        self.warnings.extend(output.beside(&text, cap.max_bytes));
        self.output = Some(with_text(output, shown, &others));
        self.page = Some(page);
        self
    }

    /// Everything but the result, which MCP carries in its own fields.
    pub fn summary(&self) -> ObjectWriter {
        let page = if self.status == Status::Succeeded {
            self.page
        } else {
            None
        };
        let warnings = (!self.warnings.is_empty()).then_some(&self.warnings);
        ObjectWriter::new()
            .field("id", &self.id)
            .field("tool", &self.tool)
            .field("status", self.status.name())
            .field("replayed", self.replayed)
            .field("attempts", self.attempts)
            .optional("page", page)
            .optional("error", self.error.as_ref())
            .optional("warnings", warnings)
    }

    /// The summary, and the result of a success.
    pub fn with_result(&self) -> ObjectWriter {
        if self.status != Status::Succeeded {
            return self.summary();
        }
        let output = self.output.as_ref();
        self.summary()
            .field("result", output.map(Output::result))
            .optional("content", output.and_then(Output::rich_content))
    }

    /// As the HTTP API gives it.
    pub fn to_json(&self) -> RawJson {
        self.with_result().finish()
    }

    /// What a model must read beside the result or the error, since it never sees the answer's fields.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if self.replayed {
            notes.push(format!(
                "This is a replay of call {}: nothing was sent again.",
                self.id
            ));
        }
        notes.extend(self.page.map(|page| self.page_in_words(page)));
        notes.extend(
            self.warnings
                .iter()
                .map(|warning| format!("Warning: {warning}")),
        );
        notes
    }

    fn page_in_words(&self, page: Page) -> String {
        let shown = page.range_in_words();
        let more = |what, offset| {
            format!(
                "get_result with the call_id {} and the offset {offset} has {what}.",
                self.id
            )
        };
        match page.next_offset {
            _ if self.status != Status::Succeeded => format!("The text was cut. {shown}."),
            Some(next) => format!(
                "The result was cut. {shown}; {}",
                more("the next page", next)
            ),
            None if self.cap.is_some_and(|cap| cap.keeps_tail) => {
                format!(
                    "The result was cut. {shown}, its end; {}",
                    more("its start", 0)
                )
            }
            None => format!("{shown}: the last page of a result that was cut."),
        }
    }
}

/// The headers that a call has kept of its success.
pub(crate) fn header_values(kept: Option<&RawJson>) -> Object {
    let parsed = kept.and_then(|kept| kept.parse().ok());
    parsed
        .and_then(|all| all.as_object().cloned())
        .unwrap_or_default()
}
