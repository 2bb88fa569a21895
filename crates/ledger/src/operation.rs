//! The names under which an operation is found again. Ledgers hold them, so how they are made must
//! never change.

use std::collections::BTreeMap;
use std::sync::Arc;

use interlock_contract::{Digest, Identity, Tool};
use interlock_json::{Json, Object, clip};

use crate::caller::Caller;
use crate::intent::Intent;

/// A write or a gated read, as it is compared with earlier ones.
#[derive(Clone, Debug)]
pub struct Operation {
    pub(crate) contract: Arc<Tool>,
    /// Each list has the present name first, and then those that older records may have.
    pub(crate) by_key: Vec<Digest>,
    pub(crate) by_identity: Vec<Digest>,
    /// Shared by one subject's equal calls, for a tool with neither key nor identity.
    pub(crate) by_equality: Vec<Digest>,
    given: Compared,
    bound: Compared,
}

/// An HTTP `Idempotency-Key`, which makes a repeated request get the first one's answer.
#[derive(Clone, Debug)]
pub struct RequestKey {
    /// The header's value.
    pub key: String,
    /// Names what was asked, so that a key reused for another request is noticed.
    pub content: Digest,
    /// The call's position, in a request that has several.
    pub part: Option<usize>,
}

/// The names of a [`RequestKey`], alone and with what it asked for.
#[derive(Clone, Copy, Debug)]
pub struct RequestNames {
    pub(crate) key: Digest,
    pub(crate) key_and_content: Digest,
    /// Names this very call. For a request of one call, it is `key_and_content`.
    pub(crate) call: Digest,
}

/// Each compared argument's canonical text.
type Compared = BTreeMap<String, String>;

/// Bound to a call for each subject that asked for it, other than the first.
pub fn caller_name(call_id: &str, subject: &str) -> Digest {
    Digest::of(&["caller", call_id, subject])
}

impl Operation {
    /// The operation that `caller` asks for with these arguments.
    pub fn new(caller: &Caller, contract: Arc<Tool>, given: &Object, bound: &Object) -> Self {
        let mut operation = Operation {
            given: compared(&contract, given),
            bound: compared(&contract, bound),
            by_key: Vec::new(),
            by_identity: Vec::new(),
            by_equality: Vec::new(),
            contract: contract.clone(),
        };
        let key = contract.idempotency.key.as_ref();
        let key = key.and_then(|key| given.get(key)).map(Json::canonical);
        for tool in [&contract.name].into_iter().chain(&contract.aliases) {
            operation.add_names(caller, tool, key.as_deref());
        }
        operation
    }

    /// The operation of a call that is recorded.
    pub fn of(intent: &Intent, contract: Arc<Tool>) -> Self {
        let given = intent.given_arguments();
        Operation::new(
            &intent.caller(),
            contract,
            &given,
            &intent.bound_arguments(),
        )
    }

    /// For a tool with neither key nor identity: the name that equal calls share.
    pub fn equal_name(&self) -> Option<Digest> {
        self.by_equality.first().copied()
    }

    /// The names under which a call with its identity is found.
    pub fn identity_names(&self) -> impl Iterator<Item = &Digest> {
        // Each of a subject's names is followed by its tenant's.
        let is_per_subject = self.contract.idempotency.is_per_subject;
        self.by_identity
            .iter()
            .step_by(1 + usize::from(is_per_subject))
    }

    /// Leaves it to something other than its caller's patience to say whether it is a repeat.
    pub fn ignore_equal_calls(&mut self) {
        self.by_equality.clear();
    }

    /// The names that a new call of it takes.
    pub(crate) fn present_names(&self) -> impl Iterator<Item = Digest> {
        let lists = [&self.by_key, &self.by_identity, &self.by_equality];
        lists.into_iter().filter_map(|names| names.first().copied())
    }

    /// Every name under which an earlier call of it may be found.
    pub(crate) fn names(&self) -> Vec<Digest> {
        [&self.by_key[..], &self.by_identity, &self.by_equality].concat()
    }

    /// `None` if `earlier` is equal. Otherwise the names that differ, less those that are bound.
    pub fn differences(&self, earlier: &Intent) -> Option<Vec<String>> {
        let mut ours = self.all();
        let mut theirs = compared(&self.contract, &earlier.all_arguments());
        // A `bind` that was added or dropped since is no difference that the caller has made.
        ours.retain(|name, _| self.given.contains_key(*name) || theirs.contains_key(*name));
        for name in earlier.bound_arguments().names() {
            if !self.is_bound(name) && !self.given.contains_key(name) {
                theirs.remove(name);
            }
        }
        let changed = ours
            .iter()
            .filter(|(name, value)| theirs.get(**name) != Some(value));
        let changed = changed.map(|(name, _)| *name);
        let missing = theirs.keys().filter(|name| !ours.contains_key(name));
        let differing: Vec<_> = changed.chain(missing).collect();
        if differing.is_empty() {
            return None;
        }
        let visible = differing.into_iter().filter(|name| !self.is_bound(name));
        Some(
            visible
                .take(20)
                .map(|name| clip(name, 128).into())
                .collect(),
        )
    }

    /// Whether the caller of `earlier` gave the same arguments, apart from any that were bound.
    pub(crate) fn gives_the_same_as(&self, earlier: &Intent) -> bool {
        self.given == compared(&self.contract, &earlier.given_arguments())
    }

    /// A caller is not told the names of these.
    pub(crate) fn is_bound(&self, name: &str) -> bool {
        self.contract.bind.iter().any(|(bound, _)| bound == name)
    }

    fn all(&self) -> BTreeMap<&String, &String> {
        self.given.iter().chain(&self.bound).collect()
    }

    /// Adds the names that it has if its tool is called `tool`.
    fn add_names(&mut self, caller: &Caller, tool: &str, key: Option<&str>) {
        let tenant = caller.tenant.as_str();
        let name = |kind: &str, includes: &dyn Fn(&String, &String) -> bool| {
            let mut parts = vec![kind, tenant, tool];
            for (name, value) in self.all() {
                if includes(name, value) {
                    parts.extend([name.as_str(), value.as_str()]);
                }
            }
            Digest::of(&parts)
        };
        let identity = self.contract.idempotency.identity.as_ref();
        // Null and absent are one identity: a retry that swaps them is no second operation.
        let identity = identity.map(|identity| match identity {
            Identity::All => name("identity", &|_, value| value != "null"),
            Identity::Of(names) => name("identity", &|name, value| {
                names.contains(name) && value != "null"
            }),
        });
        if key.is_none() && identity.is_none() {
            // The first ledger format had one name for all subjects.
            let of_tenant = name("equal", &|_, _| true);
            if !caller.subject.is_empty() {
                let of_subject = ["equal for", &of_tenant.to_string(), &caller.subject];
                self.by_equality.push(Digest::of(&of_subject));
            }
            self.by_equality.push(of_tenant);
        }
        let key = key.map(|key| Digest::of(&["key", tenant, tool, key]));
        for (names, of_tenant) in [(&mut self.by_identity, identity), (&mut self.by_key, key)] {
            let Some(of_tenant) = of_tenant else {
                continue;
            };
            if self.contract.idempotency.is_per_subject {
                names.push(Digest::of(&[
                    "of subject",
                    &of_tenant.to_string(),
                    &caller.subject,
                ]));
            }
            // The subject's earlier calls may be from before its scope was narrowed.
            names.push(of_tenant);
        }
    }
}

fn compared(contract: &Tool, arguments: &Object) -> Compared {
    let members = arguments.members().iter();
    members
        .filter(|(name, _)| contract.idempotency.compares(name))
        .map(|(name, value)| (name.clone(), value.canonical()))
        .collect()
}

impl RequestNames {
    /// The names of `caller`'s request.
    pub fn new(caller: &Caller, request: &RequestKey) -> Self {
        let key = Digest::of(&[
            "request",
            &caller.tenant,
            &caller.subject,
            &caller.agent,
            &request.key,
        ]);
        let key_and_content = Digest::of(&[
            "request content",
            &key.to_string(),
            &request.content.to_string(),
        ]);
        let name_of_part = |part: usize| {
            Digest::of(&[
                "request part",
                &key_and_content.to_string(),
                &part.to_string(),
            ])
        };
        RequestNames {
            key,
            key_and_content,
            call: request.part.map_or(key_and_content, name_of_part),
        }
    }

    /// Each name once.
    pub(crate) fn all(self) -> Vec<Digest> {
        let mut names = vec![self.call, self.key_and_content, self.key];
        names.dedup();
        names
    }
}
