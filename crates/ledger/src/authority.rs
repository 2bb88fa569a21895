//! Who has decided on a call, how well that is known, and whether they may.

use interlock_contract::Quorum;
use serde::{Deserialize, Serialize};

use crate::event::{Event, EventKind};
use crate::intent::Gate;
use crate::time::Millis;
use crate::via::Via;

/// Who decided, and why.
#[derive(Clone, Debug)]
pub struct Decision {
    /// Who.
    pub by: Person,
    /// Kept in the story.
    pub reason: Option<String>,
}

/// An operator, or a call's own user. Stores keep it as JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Person {
    /// As stories show it.
    pub name: String,
    /// How the gateway knows who it is.
    pub via: Via,
    /// The groups that an approval's `by` can name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<String>,
    /// An identity provider's names for them. The first is its `sub`, which never changes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ids: Vec<String>,
}

/// Why a person may not make a decision.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Forbidden(pub String);

impl Decision {
    /// One with no reason, by someone who is in no group.
    pub fn new(name: impl Into<String>, via: Via) -> Self {
        Decision {
            by: Person::new(name, via),
            reason: None,
        }
    }

    /// The line of a story that tells of it.
    pub fn event(&self, kind: EventKind, now: Millis) -> Event {
        let mut event = Event::new(kind, now);
        event.by = Some(self.by.name.clone());
        event.via = Some(self.by.via);
        match &self.reason {
            Some(reason) => event.noting(reason),
            None => event,
        }
    }
}

impl Person {
    /// Someone who is in no group.
    pub fn new(name: impl Into<String>, via: Via) -> Self {
        Person {
            name: name.into(),
            via,
            groups: Vec::new(),
            ids: Vec::new(),
        }
    }

    /// Whether the two are one person under one kind of sign-in.
    pub fn is(&self, other: &Person) -> bool {
        self.via == other.via && self.id() == other.id()
    }

    /// Fails unless their approval would count toward the gate of a call of `subject`.
    pub fn may_approve(&self, gate: Option<&Gate>, subject: &str) -> Result<(), Forbidden> {
        let Some(gate) = gate else {
            return Ok(());
        };
        let is_own = !gate.is_plain() && self.via != Via::Subject && self.is_called(subject);
        let why = if is_own {
            "It was made for you, so another must approve it."
        } else if gate.needs.iter().any(|quorum| self.counts_toward(quorum)) {
            return Ok(());
        } else if self.via == Via::Subject {
            "Its user's confirmation does not count."
        } else if gate.needs == [Quorum::Subject] {
            "An operator can only deny it."
        } else {
            self.shortfall()
        };
        let needs = gate.needs_in_words();
        Err(Forbidden(format!(
            "The call needs the approval of {needs}. {why}"
        )))
    }

    /// Fails unless they are in one of the `groups` that approve the calls of `tool`, if it has any.
    pub fn may_settle(&self, tool: &str, groups: &[String]) -> Result<(), Forbidden> {
        if self.is_in_any(groups) {
            return Ok(());
        }
        Err(Forbidden(format!(
            "This takes one of {}, who approve the calls of {tool}. {}",
            groups.join(" or "),
            self.shortfall()
        )))
    }

    fn counts_toward(&self, quorum: &Quorum) -> bool {
        match quorum {
            Quorum::Subject => self.via == Via::Subject,
            _ if self.via == Via::Subject => false,
            _ if *quorum == Quorum::ANY_OPERATOR => true,
            Quorum::Operators { groups, .. } => self.is_proven() && self.is_in_any(groups),
        }
    }

    /// A program vouches for a person by giving their groups.
    fn is_proven(&self) -> bool {
        match self.via {
            Via::Key | Via::Oidc | Via::Subject => true,
            Via::Program => !self.groups.is_empty(),
            Via::Token | Via::Store => false,
        }
    }

    fn shortfall(&self) -> &'static str {
        if self.is_proven() {
            return "You are not in such a group.";
        }
        "A claimed name or a shared token does not count. \
         Ask a gateway, with your own key of auth.operators or a sign-in."
    }

    fn is_in_any(&self, groups: &[String]) -> bool {
        groups.is_empty() || groups.iter().any(|group| self.groups.contains(group))
    }

    fn is_called(&self, subject: &str) -> bool {
        let mut names = self.ids.iter().chain([&self.name]);
        !subject.is_empty() && names.any(|name| name.eq_ignore_ascii_case(subject))
    }

    fn id(&self) -> String {
        match self.ids.first() {
            Some(id) => id.clone(),
            None => self.name.to_lowercase(),
        }
    }
}

/// How many more people `quorum` needs. One person may have a key and a sign-in, so those of
/// different kinds are never added up.
pub fn still_needed(quorum: &Quorum, approvers: &[Person]) -> u32 {
    let counting = || {
        approvers
            .iter()
            .filter(|person| person.counts_toward(quorum))
    };
    let of_one_kind = |first: &Person| counting().filter(|other| other.via == first.via).count();
    let most = counting().map(of_one_kind).max().unwrap_or(0);
    quorum.count().saturating_sub(most as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn person(name: &str, via: Via, group: &str) -> Person {
        Person {
            groups: vec![group.into()],
            ..Person::new(name, via)
        }
    }

    #[test]
    fn only_proven_members_of_one_kind_add_up() {
        let two = Quorum::Operators {
            groups: vec!["finance".into()],
            count: 2,
        };
        let dana = person("dana", Via::Key, "finance");
        for (other, missing) in [
            (person("eli", Via::Key, "finance"), 0),
            (person("eli", Via::Key, "oncall"), 1),
            (person("eli", Via::Oidc, "finance"), 1),
            (person("eli", Via::Store, "finance"), 1),
            (person("eli", Via::Subject, "finance"), 1),
        ] {
            assert_eq!(
                still_needed(&two, &[dana.clone(), other.clone()]),
                missing,
                "{other:?}"
            );
        }
        assert_eq!(still_needed(&Quorum::Subject, &[dana]), 1);
    }
}
