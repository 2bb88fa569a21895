//! One call, as a model made it.

use std::borrow::Cow;

use interlock_json::{Json, MAX_DEPTH, Members, ParseError, Raw, parse, parse_object};

/// A call from a model's reply. Its arguments are still the model's text, and may be cut or invalid.
#[derive(Clone, Debug, Default)]
pub struct ToolCall {
    /// The provider's id for it, which its result must repeat. Not every provider gives one.
    pub id: Option<String>,
    /// The tool, as the model named it. Empty if it named none.
    pub name: String,
    pub(crate) kind: Kind,
    /// Where a stream put it.
    pub(crate) index: Option<u64>,
    /// The provider says that there is more of it, or says two things about it.
    pub(crate) is_unfinished: bool,
    /// The fragments of a stream, still escaped, since one may end inside a surrogate pair.
    fragments: String,
    /// The arguments as a whole, or the placeholder that a stream began with.
    whole: Option<String>,
    is_final: bool,
    is_garbled: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Kind {
    #[default]
    Function,
    /// OpenAI Chat's deprecated `function_call`, which is answered by name.
    OldFunction,
    /// Its input is free text, in which no parser can see a cut.
    Custom,
    /// One of the provider's own tools that the client runs, such as a shell.
    Native,
}

impl ToolCall {
    /// `id` and `arguments` name the members that hold them.
    pub(crate) fn of(members: &Members, id: &str, arguments: &str) -> Self {
        let mut call = ToolCall {
            id: text(members, id).map(String::from),
            name: text(members, "name").unwrap_or_default().into(),
            ..ToolCall::default()
        };
        call.state(members.given(arguments));
        call
    }

    /// The model's text, or the reason why it is not text.
    pub fn arguments(&self) -> Result<Cow<'_, str>, &'static str> {
        const GARBLED: &str = "the text holds a lone surrogate";
        match &self.whole {
            _ if self.is_garbled => Err(GARBLED),
            whole if self.fragments.is_empty() => Ok(whole.as_deref().unwrap_or_default().into()),
            _ => match parse(&format!("\"{}\"", self.fragments), 1) {
                Ok(Json::String(text)) => Ok(text.into()),
                _ => Err(GARBLED),
            },
        }
    }

    /// Some servers send an object where text is due.
    pub(crate) fn append(&mut self, fragment: Option<Raw<'_>>) {
        let Some(fragment) = fragment else { return };
        match fragment
            .text()
            .strip_prefix('"')
            .and_then(|rest| rest.strip_suffix('"'))
        {
            Some(escaped) => self.fragments += escaped,
            None => {
                let quoted = interlock_json::WriteJson::to_raw(fragment.text());
                self.append(Some(quoted.as_raw()));
            }
        }
    }

    pub(crate) fn state(&mut self, whole: Option<Raw<'_>>) {
        let Some(whole) = whole else { return };
        self.whole = if whole.is_string() {
            whole.string().map(String::from)
        } else {
            Some(whole.text().into())
        };
        self.is_garbled |= self.whole.is_none();
    }

    /// Takes a final statement of the arguments. Clients read any one of these, or the fragments, so one
    /// that differs from what came before is a server's repair.
    pub(crate) fn restate(&mut self, whole: Option<Raw<'_>>) {
        let has_arguments = self.is_final || !self.fragments.is_empty();
        let before = self
            .arguments()
            .ok()
            .filter(|_| has_arguments)
            .map(String::from);
        self.state(whole);
        self.is_final |= whole.is_some();
        let value = |text: &str| {
            parse(text, MAX_DEPTH).map_or_else(|_| text.into(), |json| json.canonical())
        };
        if let (Some(_), Some(whole), Some(before)) = (whole, &self.whole, before) {
            self.is_unfinished |= *whole != before && value(whole) != value(&before);
        }
    }

    pub(crate) fn is_whole_object(&self) -> bool {
        self.fragments.trim_end().ends_with('}')
            && self
                .arguments()
                .is_ok_and(|text| parse_object(&text, MAX_DEPTH).is_ok())
    }

    /// `takes_arguments` tells a cut before the first byte from a call that has none.
    pub(crate) fn is_cut(&self, takes_arguments: impl FnOnce() -> bool) -> bool {
        self.is_unfinished
            || (self.takes_json()
                && self.arguments().is_ok_and(|text| match text.trim_ascii() {
                    "" => takes_arguments(),
                    text => matches!(
                        parse_object(text, MAX_DEPTH),
                        Err(ParseError::Truncated { .. })
                    ),
                }))
    }

    pub(crate) fn is_malformed(&self) -> bool {
        let is_object =
            |text: Cow<str>| text.trim_ascii().is_empty() || parse_object(&text, MAX_DEPTH).is_ok();
        self.takes_json() && (self.name.is_empty() || !self.arguments().is_ok_and(is_object))
    }

    fn takes_json(&self) -> bool {
        matches!(self.kind, Kind::Function | Kind::OldFunction)
    }
}

/// Compatible servers write an empty string where they mean none.
pub(crate) fn text<'a>(members: &Members<'a>, name: &str) -> Option<Cow<'a, str>> {
    members.string(name).filter(|text| !text.is_empty())
}
