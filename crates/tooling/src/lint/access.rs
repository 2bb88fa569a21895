//! Rules on credentials and approvers.

use std::collections::HashSet;

use interlock_contract::{Auth, Catalog, Expression, Holder, Quorum, Tool, words_of};

use super::rules::{BOUND_TOKEN, NOBODY_CAN_APPROVE, Rule};
use super::words::is_among;

const CREDENTIALS: &str = "token secret password authorization bearer jwt apikey";
/// A token of one of these is no credential.
const HARMLESS: &str = "page next continuation idempotency client request sync version";

pub(super) fn check(catalog: &Catalog, tool: &Tool, note: &mut impl FnMut(&'static Rule, String)) {
    for (name, value) in &tool.bind {
        if looks_like_a_token(name, value) {
            let message = format!("`{}` binds `{name}`, which looks like a token.", tool.name);
            note(&BOUND_TOKEN, message);
        }
    }
    for approval in tool.all_rules().filter_map(|rules| rules.approval.as_ref()) {
        if !can_be_met(&approval.quorum, catalog.auth.as_ref()) {
            let needed = approval.quorum.in_words();
            let message = format!("`{}` needs {needed}, and `auth` has too few.", tool.name);
            note(&NOBODY_CAN_APPROVE, message);
        }
    }
}

fn looks_like_a_token(name: &str, value: &Expression) -> bool {
    [name, value.source()].into_iter().any(|text| {
        let words = words_of(text);
        let has = |list| words.iter().any(|word| is_among(word, list));
        let is_api_key = words.windows(2).any(|pair| pair == ["api", "key"]);
        let is_secret = has("secret password");
        is_secret || ((has(CREDENTIALS) || is_api_key) && !has(HARMLESS))
    })
}

fn can_be_met(quorum: &Quorum, auth: Option<&Auth>) -> bool {
    if *quorum == Quorum::ANY_OPERATOR || *quorum == Quorum::Subject {
        return true;
    }
    let Some(auth) = auth else {
        return false;
    };
    let wanted = quorum.groups();
    let mut people = HashSet::new();
    for key in &auth.keys {
        if let Holder::Operator { groups, .. } = &key.holder
            && (wanted.is_empty() || groups.iter().any(|group| wanted.contains(group)))
        {
            people.insert(&key.name);
        }
    }
    auth.oidc.is_some() || people.len() >= quorum.count() as usize
}
