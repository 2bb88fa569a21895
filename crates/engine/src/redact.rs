//! Takes the catalog's credentials and a call's sensitive arguments out of what operators see.

use interlock_contract::Secrets;
use interlock_json::{Json, RawJson, WriteJson};
use interlock_ledger::{Output, Request, Status};

use crate::generation::Generation;
use crate::view::CallView;

pub(crate) const REPEATS_CREDENTIAL: &str = "The result repeats a credential of the gateway's.";

/// Beyond this many values, masking each would take too long, and all is masked.
const MOST_SECRETS: usize = 1000;

/// How much of a call is redacted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Redaction {
    /// All that is sensitive.
    Whole,
    /// The same, but that an operator must see exactly what a pending call would send.
    ButForApproval,
}

struct Redactor<'a> {
    /// Of the sensitive arguments.
    names: Vec<&'a String>,
    /// The catalog's credentials, and the values that were found under those names.
    secrets: Secrets,
    /// Of text that was refused or cut, nobody can say which part is sensitive.
    has_unreadable_arguments: bool,
}

impl CallView {
    /// A copy without what is sensitive, also where a reply or a note repeats it.
    pub fn redacted(&self, generation: &Generation, redaction: Redaction) -> CallView {
        let mut call = self.clone();
        // This process may not have the credential that the gateway had.
        if call
            .warnings
            .iter()
            .any(|warning| warning == REPEATS_CREDENTIAL)
        {
            call.output = Some(Output::Value(Secrets::MASK.to_raw()));
        }
        let marked_since = generation
            .any_contract(&self.tool)
            .into_iter()
            .flat_map(|tool| &tool.sensitive);
        let mut redactor = Redactor {
            names: self.sensitive.iter().chain(marked_since).collect(),
            secrets: generation.secrets.clone(),
            has_unreadable_arguments: false,
        };
        if !redactor.names.is_empty() || !redactor.secrets.is_empty() {
            redactor.redact(&mut call);
        }
        if redaction == Redaction::ButForApproval && self.status == Status::Pending {
            call.arguments.clone_from(&self.arguments);
            call.bound.clone_from(&self.bound);
            call.gate.clone_from(&self.gate);
            if let Some(shows) = call.gate.as_mut().and_then(|gate| gate.shows.as_mut()) {
                mask_json(shows, &generation.secrets);
            }
            call.error.clone_from(&self.error);
        }
        call
    }
}

impl Redactor<'_> {
    fn redact(&mut self, call: &mut CallView) {
        for arguments in [Some(&mut call.arguments), call.bound.as_mut()]
            .into_iter()
            .flatten()
        {
            self.has_unreadable_arguments |= !self.take_out_named(arguments);
        }
        // A repeat may have other values in the arguments that are ignored.
        for arguments in arguments_of_requests(call) {
            self.take_out_named(arguments);
        }
        self.has_unreadable_arguments |= self.secrets.len() >= MOST_SECRETS;

        // A short value, such as a card's check digits, must not hide the amount beside it.
        let distinctive = self.secrets.distinctive();
        for arguments in [Some(&mut call.arguments), call.bound.as_mut()]
            .into_iter()
            .flatten()
        {
            mask_json(arguments, &distinctive);
        }
        for arguments in arguments_of_requests(call) {
            mask_json(arguments, &distinctive);
        }

        if let Some(output) = &mut call.output {
            let mut result = output.result();
            self.mask_json(&mut result);
            *output = Output::Value(result);
        }
        for values in facts_and_shown_values(call) {
            self.take_out_named(values);
            self.mask_json(values);
        }
        let story = call.story.iter_mut();
        let earlier_errors = story.filter_map(|event| event.error.as_deref_mut());
        for error in earlier_errors.chain(&mut call.error) {
            self.mask_text(&mut error.message);
            if let Some(details) = &mut error.details {
                self.mask_json(details);
            }
        }
        let notes = call
            .story
            .iter_mut()
            .filter_map(|event| event.note.as_mut());
        let why_gated = call.gate.as_mut().map(|gate| &mut gate.why);
        for text in notes.chain(&mut call.warnings).chain(why_gated) {
            self.mask_text(text);
        }
    }

    /// False if `arguments` are no object. They are then masked whole.
    fn take_out_named(&mut self, arguments: &mut RawJson) -> bool {
        if self.names.is_empty() {
            return true;
        }
        let Ok(mut parsed @ Json::Object(_)) = arguments.parse() else {
            *arguments = Secrets::MASK.to_raw();
            return false;
        };
        self.take_out(&mut parsed, false);
        *arguments = parsed.to_raw();
        true
    }

    /// Masks the members with sensitive names at any depth, and notes their values.
    fn take_out(&mut self, value: &mut Json, is_sensitive: bool) {
        match value {
            Json::Array(items) => {
                for item in items {
                    self.take_out(item, is_sensitive);
                }
            }
            Json::Object(object) => {
                let is_named = |name: &str| {
                    self.names
                        .iter()
                        .any(|known| known.eq_ignore_ascii_case(name))
                };
                let named: Vec<_> = object.names().map(is_named).collect();
                for (member, is_named) in object.values_mut().zip(named) {
                    self.take_out(member, is_sensitive || is_named);
                    if is_named {
                        *member = Secrets::MASK.into();
                    }
                }
            }
            Json::String(_) | Json::Number(_)
                if is_sensitive && self.secrets.len() < MOST_SECRETS =>
            {
                self.secrets.add(&value.to_plain_text());
            }
            _ => {}
        }
    }

    fn mask_text(&self, text: &mut String) {
        *text = if self.has_unreadable_arguments {
            Secrets::MASK.into()
        } else {
            self.secrets.mask(text)
        };
    }

    fn mask_json(&self, json: &mut RawJson) {
        if self.has_unreadable_arguments {
            *json = Secrets::MASK.to_raw();
        } else {
            mask_json(json, &self.secrets);
        }
    }
}

fn facts_and_shown_values(call: &mut CallView) -> Vec<&mut RawJson> {
    let earlier = call
        .story
        .iter_mut()
        .filter_map(|event| event.facts.as_mut());
    let latest = call.facts.as_mut().map(|facts| &mut facts.values);
    let shown = call.gate.as_mut().and_then(|gate| gate.shows.as_mut());
    earlier.chain(latest).chain(shown).collect()
}

fn arguments_of_requests(call: &mut CallView) -> Vec<&mut RawJson> {
    let later = call
        .story
        .iter_mut()
        .filter_map(|event| event.request.as_deref_mut());
    let mut all = Vec::new();
    for Request {
        arguments, bound, ..
    } in [&mut call.first_request].into_iter().chain(later)
    {
        all.push(arguments);
        all.extend(bound);
    }
    all
}

fn mask_json(json: &mut RawJson, secrets: &Secrets) {
    let mut parsed = json.parse().unwrap_or(Secrets::MASK.into());
    secrets.mask_json(&mut parsed);
    *json = parsed.to_raw();
}
