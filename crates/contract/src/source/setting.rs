//! Typed reading of the tree. A fault is noted and reading goes on, so one pass finds them all.

use std::cell::RefCell;
use std::ops::RangeInclusive;
use std::time::Duration;

use interlock_json::{Json, clip};

use super::node::{Kind, Node};
use crate::duration::parse_duration;
use crate::fault::{Fault, Location};
use crate::nearest::nearest;
use crate::template::Template;

/// The faults that have been noted so far.
pub type Report = RefCell<Vec<Fault>>;

/// A value in the file, with the key that it stands under.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    /// The key. A list's items have that of the list.
    pub name: &'a str,
    /// Where the key is written, or for a list's item, the item.
    pub name_at: &'a Location,
    /// The value.
    pub node: &'a Node,
    /// The tool that it is part of, which its faults name.
    pub tool: Option<&'a str>,
    /// Where its faults are noted.
    pub report: &'a Report,
}

/// A map whose keys are ours.
pub struct Fields<'a> {
    /// The map itself.
    pub owner: Setting<'a>,
    given: Vec<Setting<'a>>,
    /// Keys that were misspelt, and so need not be reported as missing too.
    misspelt: Vec<&'static str>,
}

impl<'a> Setting<'a> {
    /// Notes a fault, as one of this setting's tool.
    pub fn report(&self, fault: Fault) {
        self.report.borrow_mut().push(Fault {
            tool: self.tool.map(String::from),
            ..fault
        });
    }

    /// A fault of the value.
    pub fn fault(&self, message: impl AsRef<str>, cure: impl AsRef<str>) {
        let at = if self.node.text().is_some() {
            &self.node.at
        } else {
            self.name_at
        };
        self.report(Fault::new(at, message, cure));
    }

    /// A fault of the key.
    pub fn name_fault(&self, message: impl AsRef<str>, cure: impl AsRef<str>) {
        self.report(Fault::new(self.name_at, message, cure));
    }

    /// Notes that the value is not `wanted`, and gives nothing.
    pub fn expected<T>(&self, wanted: &str) -> Option<T> {
        let found = match (&self.node.kind, self.node.text()) {
            (_, Some(text)) => format!("`{}`", clip(text, 60)),
            (Kind::List(_), _) => "a list".into(),
            (Kind::Map(_), _) => "a map".into(),
            (Kind::Scalar { .. }, _) => "empty".into(),
        };
        self.fault(
            format!("`{}` cannot be {found}.", self.name),
            format!("Write {wanted}."),
        );
        None
    }

    /// Notes that `name`, written here, is none of `known`.
    pub fn unknown_name<'k>(
        &self,
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = &'k str>,
    ) {
        self.fault(format!("`{name}` is not {what}."), suggest(name, known));
    }

    /// Notes that the key is none of `known`.
    pub fn unknown_key<'k>(&self, what: &str, known: impl IntoIterator<Item = &'k str>) {
        let name = self.name;
        self.name_fault(format!("`{name}` is not {what}."), suggest(name, known));
    }

    /// Whether the value is this very word. Notes no fault.
    pub fn is(&self, word: &str) -> bool {
        self.node.text() == Some(word)
    }

    /// Whether the value is a map. Notes no fault.
    pub fn is_map(&self) -> bool {
        matches!(self.node.kind, Kind::Map(_))
    }

    /// Text that is not blank. Anything else is a fault.
    pub fn text(&self) -> Option<&'a str> {
        self.node
            .text()
            .filter(|text| !text.trim().is_empty())
            .or_else(|| self.expected("some text"))
    }

    /// As [`Setting::text`], trimmed.
    pub fn prose(&self) -> Option<String> {
        self.text().map(|text| text.trim().to_owned())
    }

    /// `true` or `false`. Anything else is a fault.
    pub fn boolean(&self) -> Option<bool> {
        if let Kind::Scalar {
            value: Json::Bool(value),
            ..
        } = self.node.kind
        {
            Some(value)
        } else {
            self.expected("true or false")
        }
    }

    /// A whole number in `range`. Anything else is a fault.
    pub fn number<T: TryFrom<u64>>(&self, range: RangeInclusive<u64>) -> Option<T> {
        let number = self
            .node
            .text()
            .and_then(|text| text.parse().ok())
            .filter(|number| range.contains(number));
        number
            .and_then(|number| T::try_from(number).ok())
            .or_else(|| {
                self.expected(&format!(
                    "a whole number from {} to {}",
                    range.start(),
                    range.end()
                ))
            })
    }

    /// A duration such as `10s`. Anything else is a fault.
    pub fn duration(&self) -> Option<Duration> {
        self.node
            .text()
            .and_then(parse_duration)
            .or_else(|| self.expected("a duration such as 200ms, 10s, 5m, 24h or 30d"))
    }

    /// As [`Setting::duration`], but zero is a fault too.
    pub fn positive_duration(&self) -> Option<Duration> {
        let duration = self.duration()?;
        if duration.is_zero() {
            self.expected("a duration above zero")
        } else {
            Some(duration)
        }
    }

    /// The value of the choice that is named. Any other word is a fault.
    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Option<T> {
        let names = || {
            choices
                .iter()
                .map(|(name, _)| *name)
                .collect::<Vec<_>>()
                .join(", ")
        };
        choices
            .iter()
            .find(|(name, _)| self.is(name))
            .map(|(_, value)| *value)
            .or_else(|| self.expected(&format!("one of: {}", names())))
    }

    /// Text that may have `${NAME}` in it. Anything else is a fault.
    pub fn template(&self) -> Option<Template> {
        let text = self.node.text().or_else(|| self.expected("some text"))?;
        Template::parse(text, &self.node.at)
            .map_err(|fault| self.report(fault))
            .ok()
    }

    /// The items of a list. One value alone is a list of one.
    pub fn items(&self) -> Vec<Setting<'a>> {
        match &self.node.kind {
            Kind::List(items) => items
                .iter()
                .map(|node| Setting {
                    node,
                    name_at: &node.at,
                    ..*self
                })
                .collect(),
            _ => vec![*self],
        }
    }

    /// The entries of a map whose keys are the user's. A key with nothing under it is an empty map.
    pub fn entries(&self) -> Vec<Setting<'a>> {
        match &self.node.kind {
            Kind::Map(entries) => entries
                .iter()
                .map(|entry| Setting {
                    name: &entry.key,
                    name_at: &entry.key_at,
                    node: &entry.value,
                    ..*self
                })
                .collect(),
            Kind::Scalar {
                value: Json::Null, ..
            } => Vec::new(),
            _ => self
                .expected("a map of names and values")
                .unwrap_or_default(),
        }
    }

    /// A map with keys from `known`. Each other key is a fault, and is left out.
    pub fn fields(&self, known: &[&'static str]) -> Option<Fields<'a>> {
        if self.node.text().is_some() || matches!(self.node.kind, Kind::List(_)) {
            return self.expected(&format!("a map with the keys {}", known.join(", ")));
        }
        let (given, unknown): (Vec<_>, Vec<_>) = self
            .entries()
            .into_iter()
            .partition(|entry| known.contains(&entry.name));
        let mut misspelt = Vec::new();
        for entry in unknown {
            misspelt.extend(nearest(entry.name, known.iter().copied()).first());
            entry.name_fault(
                format!("`{}` is not a key of `{}`.", entry.name, self.name),
                suggest(entry.name, known.iter().copied()),
            );
        }
        Some(Fields {
            owner: *self,
            given,
            misspelt,
        })
    }
}

impl<'a> Fields<'a> {
    /// The setting under `key`, if it is given.
    pub fn get(&self, key: &str) -> Option<Setting<'a>> {
        self.given
            .iter()
            .find(|setting| setting.name == key)
            .copied()
    }

    /// The settings that are given, in their order.
    pub fn given(&self) -> &[Setting<'a>] {
        &self.given
    }

    /// Takes the setting under `key` out.
    pub fn take(&mut self, key: &str) -> Option<Setting<'a>> {
        let place = self.given.iter().position(|setting| setting.name == key)?;
        Some(self.given.remove(place))
    }

    /// Adds a setting from elsewhere, unless there is one under its key.
    pub fn add_unless_given(&mut self, setting: Setting<'a>) {
        if self.get(setting.name).is_none() {
            self.given.push(setting);
        }
    }

    /// As [`Fields::get`], but a missing key is a fault, unless it was already reported as misspelt.
    pub fn required(&self, key: &str, cure: &str) -> Option<Setting<'a>> {
        self.required_as(key, &format!("`{}` has no `{key}`.", self.owner.name), cure)
    }

    /// As [`Fields::required`], with another message.
    pub fn required_as(&self, key: &str, message: &str, cure: &str) -> Option<Setting<'a>> {
        let setting = self.get(key);
        if setting.is_none() && !self.misspelt.contains(&key) {
            self.owner.name_fault(message, cure);
        }
        setting
    }

    /// The [`Setting::items`] under `key`. None if it is not given.
    pub fn items(&self, key: &str) -> Vec<Setting<'a>> {
        self.get(key)
            .map(|setting| setting.items())
            .unwrap_or_default()
    }

    /// The texts that are listed under `key`. None if it is not given.
    pub fn texts(&self, key: &str) -> Vec<String> {
        self.items(key).iter().filter_map(Setting::prose).collect()
    }

    /// As [`Fields::texts`], but `None` if it is not given, and a fault if it is empty.
    pub fn some_texts(&self, key: &str) -> Option<Vec<String>> {
        let setting = self.get(key)?;
        if setting.items().is_empty() {
            setting.name_fault(format!("`{key}` names nobody."), "List at least one.");
        }
        Some(self.texts(key))
    }

    /// The [`Setting::entries`] under `key`. None if it is not given.
    pub fn entries(&self, key: &str) -> Vec<Setting<'a>> {
        self.get(key)
            .map(|setting| setting.entries())
            .unwrap_or_default()
    }

    /// The one of `keys` that is given.
    pub fn one_of(&self, keys: &[&str]) -> Option<Setting<'a>> {
        let given: Vec<_> = keys.iter().filter_map(|key| self.get(key)).collect();
        match given[..] {
            [only] => return Some(only),
            [] if keys.iter().any(|key| self.misspelt.contains(key)) => {}
            _ => self.owner.name_fault(
                format!(
                    "`{}` needs exactly one of: {}.",
                    self.owner.name,
                    keys.join(", ")
                ),
                "Give one, and only one.",
            ),
        }
        None
    }
}

fn suggest<'k>(name: &str, known: impl IntoIterator<Item = &'k str>) -> String {
    let known: Vec<_> = known.into_iter().collect();
    match nearest(name, known.iter().copied()).first() {
        Some(meant) => format!("Did you mean `{meant}`?"),
        None if known.is_empty() => "Declare it, or remove this.".into(),
        None => format!("Use one of: {}.", clip(&known.join(", "), 400)),
    }
}
