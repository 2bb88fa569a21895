//! Whether the calls of a turn may run.

use std::collections::HashSet;

use crate::call::{Kind, ToolCall};
use crate::format::Format;
use crate::frames::{Frame, Splitter};
use crate::problem::Problem;
use crate::reading::Reading;

/// A provider's whole response, read.
#[derive(Debug)]
pub struct Turn {
    /// In the model's order, without the provider's own tools and without calls that were listed twice.
    pub calls: Vec<ToolCall>,
    /// Why none of the calls may run.
    pub cut: Option<Problem>,
}

impl Turn {
    /// `body` is JSON, server-sent events, or a JSON array of a stream's events. `cap` is the request's
    /// limit on output tokens. Fails with the reason why this is not one turn in `format`.
    pub fn read(
        format: Format,
        body: &str,
        cap: Option<u64>,
        takes_arguments: &dyn Fn(&str) -> bool,
    ) -> Result<Turn, String> {
        let mut reading = Reading::new(format.into());
        let mut splitter = Splitter::new(usize::MAX);
        splitter.push(body.as_bytes());
        while let Ok(Some(event)) = splitter.next_event() {
            reading.take_event(&event);
        }
        match splitter.into_rest() {
            Frame::Whole(_) => drop(reading.take_whole(body)?),
            Frame::Last(event) if !event.is_cut_before_data() => drop(reading.take_event(&event)),
            Frame::Last(_) | Frame::Broken => reading.seen.is_broken = true,
        }
        if !reading.seen.is_recognised {
            return Err(format!(
                "it is not a response in the format {}",
                format.name()
            ));
        }
        if reading.seen.choices.len() > 1 {
            return Err("it has several choices, and only you know which to take".into());
        }
        let cut = reading
            .problems(cap, takes_arguments)
            .next()
            .and_then(|(_, problem)| problem);
        let mut calls = reading
            .seen
            .choices
            .into_values()
            .next()
            .unwrap_or_default()
            .calls;
        // A server that lists one call twice has not asked for it twice.
        let mut listed = HashSet::new();
        let mut is_new = |call: &ToolCall| {
            let arguments = call.arguments().map(String::from);
            call.id
                .as_ref()
                .is_none_or(|id| listed.insert((id.clone(), call.name.clone(), arguments)))
        };
        calls.retain(|call| call.kind != Kind::Native && is_new(call));
        Ok(Turn {
            cut: cut.filter(Problem::is_cut),
            calls,
        })
    }
}
