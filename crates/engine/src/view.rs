//! A call as operators and exports show it.

use interlock_contract::{Effect, Secrets};
use interlock_json::{Json, ObjectWriter, RawJson, WriteJson};

use crate::{Answer, Call, Generation, Output, Status, format_time};

pub(crate) const REPEATS_CREDENTIAL: &str = "The result repeats a credential of the gateway's.";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Veil {
    Whole,
    /// An operator must see exactly what a pending call would send.
    ButForApproval,
}

impl Call {
    /// A copy without the catalog's credentials and the sensitive arguments, also where a reply repeats them.
    pub fn veiled(&self, generation: &Generation, veil: Veil) -> Call {
        let (mut call, mut secrets) = (
            self.clone(),
            Secrets::clone(&generation.derived(|_| Secrets::NONE)),
        );
        let marked_since = generation
            .catalog
            .tools
            .get(generation.catalog.name_of(&self.tool))
            .map(|tool| &tool.sensitive);
        let names: Vec<_> = self
            .sensitive
            .iter()
            .chain(marked_since.into_iter().flatten())
            .collect();
        if veil == Veil::ButForApproval && self.status == Status::Pending {
            return call;
        }
        // This process may not have the credential that the gateway had.
        if call
            .warnings
            .iter()
            .any(|warning| warning == REPEATS_CREDENTIAL)
        {
            call.output = Some(Output::Value(Secrets::MASK.to_raw()));
        }
        if names.is_empty() && secrets.is_empty() {
            return call;
        }
        let mut is_readable = true;
        for values in [Some(&mut call.arguments), call.bound.as_mut()]
            .into_iter()
            .flatten()
            .filter(|_| !names.is_empty())
        {
            let mut parsed = values
                .parse()
                .ok()
                .filter(|parsed| parsed.as_object().is_some());
            parsed
                .iter_mut()
                .for_each(|parsed| take_out(parsed, &names, false, &mut secrets));
            is_readable &= parsed.is_some() && secrets.len() < MOST_SECRETS;
            *values = parsed.unwrap_or(Secrets::MASK.into()).to_raw();
        }
        // Of text that was refused or cut, nobody can say which part is sensitive.
        let text = |text: &mut String| {
            *text = if is_readable {
                secrets.mask(text)
            } else {
                Secrets::MASK.into()
            }
        };
        let json = |raw: &mut RawJson| {
            let mut parsed = raw
                .parse()
                .ok()
                .filter(|_| is_readable)
                .unwrap_or(Secrets::MASK.into());
            secrets.mask_json(&mut parsed);
            *raw = parsed.to_raw();
        };
        // A short value, such as a card's check digits, must not hide the amount beside it.
        for values in [Some(&mut call.arguments), call.bound.as_mut()]
            .into_iter()
            .flatten()
        {
            let mut parsed = values.parse().unwrap_or(Secrets::MASK.into());
            secrets.distinctive().mask_json(&mut parsed);
            *values = parsed.to_raw();
        }
        if let Some(output) = &mut call.output {
            let mut result = output.result();
            json(&mut result);
            *output = Output::Value(result);
        }
        if let Some(error) = &mut call.error {
            text(&mut error.message);
            error.details.iter_mut().for_each(json);
        }
        let notes = call
            .story
            .iter_mut()
            .filter_map(|event| event.note.as_mut());
        notes
            .chain(&mut call.warnings)
            .chain(call.gate.as_mut().map(|gate| &mut gate.why))
            .for_each(text);
        call
    }

    /// Why it needs approval, and until when it can get it.
    pub fn approval(&self) -> Option<(&str, crate::Millis)> {
        self.gate
            .as_ref()
            .map(|gate| (gate.why.as_str(), gate.expires_at))
    }

    /// Whether an operator can still free its identity.
    pub fn can_be_released(&self) -> bool {
        self.status == Status::Succeeded && self.is_write() && !self.released
    }

    /// The call as an operator sees it in a list.
    pub fn overview(&self) -> ObjectWriter {
        self.add_context(Answer::of(self).summary())
    }

    /// The call as an operator sees it alone.
    pub fn in_full(&self) -> ObjectWriter {
        self.add_context(Answer::of(self).with_result())
            .field("story", &self.story)
    }

    fn add_context(&self, answer: ObjectWriter) -> ObjectWriter {
        let contract = |digest| {
            ObjectWriter::new()
                .field("version", &self.contract_version)
                .field("digest", digest)
        };
        answer
            .field("tenant", &self.tenant)
            .field("subject", &self.subject)
            .field("agent", &self.agent)
            .field("run", &self.run)
            .field("effect", self.effect.map(Effect::name))
            .field("contract", self.contract_digest.as_ref().map(contract))
            .field("arguments", &self.arguments)
            .optional("bound", self.bound.as_ref())
            .optional(
                "approval",
                self.gate.as_ref().map(|gate| {
                    ObjectWriter::new()
                        .field("why", &gate.why)
                        .field("expires_at", format_time(gate.expires_at))
                }),
            )
            .optional("compensates", self.compensates.as_ref())
            .optional("undone_by", self.undone_by.as_ref())
            .field("created_at", format_time(self.created_at))
            .field("settled_at", self.settled_at.map(format_time))
    }
}

/// Beyond this many values, masking each would take too long, and all is masked.
const MOST_SECRETS: usize = 1000;

/// Masks the members with these names at any depth, and notes their values.
fn take_out(value: &mut Json, names: &[&String], is_sensitive: bool, secrets: &mut Secrets) {
    match value {
        Json::Array(items) => items
            .iter_mut()
            .for_each(|item| take_out(item, names, is_sensitive, secrets)),
        Json::Object(object) => {
            let named: Vec<_> = object
                .names()
                .map(|name| names.iter().any(|known| known.eq_ignore_ascii_case(name)))
                .collect();
            for (member, is_named) in object.values_mut().zip(named) {
                take_out(member, names, is_sensitive || is_named, secrets);
                if is_named {
                    *member = Secrets::MASK.into();
                }
            }
        }
        Json::String(_) | Json::Number(_) if is_sensitive && secrets.len() < MOST_SECRETS => {
            secrets.add(&value.to_plain_text())
        }
        _ => {}
    }
}
