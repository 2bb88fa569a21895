//! The names under which an operation is found again. Ledgers hold them, so how they are made must
//! never change.

use std::collections::BTreeMap;
use std::sync::Arc;

use interlock_contract::{Arguments, Digest, Identity, Tool};
use interlock_json::{Json, clip};

use crate::{Call, Caller, RequestKey};

/// A write, as it is compared with earlier ones.
#[derive(Clone, Debug)]
pub(crate) struct Operation {
    pub contract: Arc<Tool>,
    pub arguments: Arc<Arguments>,
    pub key: Option<Digest>,
    pub identity: Option<Digest>,
    /// Shared by equal calls, for a tool with neither key nor identity.
    pub equal: Option<Digest>,
    /// Each name that it would have had under an alias of its tool, with the present one.
    pub former: Vec<(Digest, Digest)>,
}

/// The names of an `Idempotency-Key`, alone and with what it asked for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RequestNames {
    pub key: Digest,
    pub key_and_content: Digest,
    /// Names this very call. For a request of one call, it is `key_and_content`.
    pub call: Digest,
}

/// Each compared argument's canonical text.
type Compared = BTreeMap<String, String>;

impl Operation {
    pub fn new(tenant: &str, contract: Arc<Tool>, arguments: Arc<Arguments>) -> Self {
        let [key, identity, equal] = names_under(&contract.name, tenant, &contract, &arguments);
        let pairs = contract.aliases.iter().flat_map(|alias| {
            names_under(alias, tenant, &contract, &arguments)
                .into_iter()
                .zip([key, identity, equal])
        });
        let former = pairs
            .filter_map(|(former, present)| former.zip(present))
            .collect();
        Operation {
            contract,
            arguments,
            key,
            identity,
            equal,
            former,
        }
    }

    pub fn names(&self) -> impl Iterator<Item = Digest> + use<> {
        [self.key, self.identity, self.equal].into_iter().flatten()
    }

    /// `None` if `earlier` is equal. Otherwise the names that differ, less those the caller may not see.
    pub fn differences(&self, earlier: &Call) -> Option<Vec<String>> {
        let ours = compared(&self.contract, self.arguments.all());
        let theirs = compared(&self.contract, earlier.all_arguments().members().iter());
        if ours == theirs {
            return None;
        }
        let only_theirs = theirs.keys().filter(|name| !ours.contains_key(*name));
        let differing = ours
            .iter()
            .filter(|(name, value)| theirs.get(*name) != Some(value))
            .map(|(name, _)| name)
            .chain(only_theirs);
        let visible = differing.filter(|name| self.arguments.bound().get(name).is_none());
        Some(
            visible
                .take(20)
                .map(|name| clip(name, 128).into())
                .collect(),
        )
    }
}

/// The key, the identity, and the name of equal calls, if the tool is called `tool`.
fn names_under(
    tool: &str,
    tenant: &str,
    contract: &Tool,
    arguments: &Arguments,
) -> [Option<Digest>; 3] {
    let rules = &contract.idempotency;
    let key = rules
        .key
        .as_ref()
        .and_then(|key| arguments.given().get(key));
    let key = key.map(|key| Digest::of(&["key", tenant, tool, &key.canonical()]));
    let name = |kind, values: Compared| {
        let parts = [kind, tenant, tool].into_iter().chain(
            values
                .iter()
                .flat_map(|(name, value)| [name.as_str(), value]),
        );
        Digest::of(&parts.collect::<Vec<_>>())
    };
    // Null and absent are one identity: a retry that swaps them must not be a second operation.
    let present = || arguments.all().filter(|(_, value)| *value != Json::Null);
    let identity = rules.identity.as_ref().map(|identity| match identity {
        Identity::All => name("identity", compared(contract, present())),
        Identity::Of(names) => name(
            "identity",
            compared(contract, present().filter(|(name, _)| names.contains(name))),
        ),
    });
    [
        key,
        identity,
        (key.is_none() && identity.is_none())
            .then(|| name("equal", compared(contract, arguments.all()))),
    ]
}

fn compared<'a>(contract: &Tool, members: impl Iterator<Item = &'a (String, Json)>) -> Compared {
    members
        .filter(|(name, _)| contract.idempotency.compares(name))
        .map(|(name, value)| (name.clone(), value.canonical()))
        .collect()
}

impl RequestNames {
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
        let part = |part: usize| {
            Digest::of(&[
                "request part",
                &key_and_content.to_string(),
                &part.to_string(),
            ])
        };
        RequestNames {
            key,
            key_and_content,
            call: request.part.map_or(key_and_content, part),
        }
    }

    /// Each name once, the call's own first.
    pub fn all(self) -> impl Iterator<Item = Digest> {
        [self.call, self.key]
            .into_iter()
            .chain(Some(self.key_and_content).filter(|name| *name != self.call))
    }
}
