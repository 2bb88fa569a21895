//! Rules on one tool's name, description and answers.

use interlock_contract::{Catalog, Identity, Pattern, Tool, words_of};
use interlock_json::Json;

use super::rules::{
    DEFAULT_ON_WRITE, DESCRIPTION_SECTIONS, FREE_TEXT_IDENTITY, INVALID_EXAMPLE,
    IRREVERSIBLE_IN_LOOP, KEY_WITHOUT_IDENTITY, NO_ALTERNATIVE, ONE_WAY_RELEASE, Rule,
    UNKEYED_WRITE, VERB_RESOURCE,
};
use super::words::{is_among, is_free_string};

const VERBS: &str = "accept activate add analyse analyze answer append apply approve archive ask assign attach authorise authorize \
    block book browse build buy calculate call cancel capture change charge check checkout choose classify clear click clone close \
    commit compare complete compute configure confirm connect convert copy count create credit deactivate debit decline delete deny \
    deploy describe detach diff disable disconnect download draft drag drop echo edit enable end escalate estimate evaluate expire \
    explain export extract fetch fill filter find finish flag fork format forward generate get grant hide hold hover import insert \
    inspect install invite issue join label leave link list load lock log login logout look lookup make mark merge move navigate \
    notify open parse patch pause pay pin ping place plan post press preview print publish pull purchase push put query queue \
    rate read rebuild record refresh refund register reject release remove rename render reopen replace reply report request \
    reschedule reserve reset resize resolve restart restore resume retrieve retry return reverse revert review revoke rotate save \
    scale scan schedule score search select sell send set share ship show sign sort start stop store submit subscribe suggest \
    summarise summarize suspend switch sync tag take test toggle track transfer translate trigger type unassign unblock undo \
    uninstall unlock unsubscribe update upgrade upload upsert validate verify view void wait watch withdraw write";
const FREE_TEXT: &str = "reason note notes comment message text body content description summary subject title memo details";

pub(super) fn check(catalog: &Catalog, tool: &Tool, note: &mut impl FnMut(&'static Rule, String)) {
    let (name, description) = (&tool.name, &tool.description);
    if !is_verb_and_resource(&words_of(name)) {
        note(
            &VERB_RESOURCE,
            format!("`{name}` is not one verb and one resource."),
        );
    }
    let sections = [
        ("when_to_use", &description.when_to_use),
        ("when_not_to_use", &description.when_not_to_use),
        ("do_not_use_for", &description.do_not_use_for),
    ];
    let missing: Vec<_> = sections
        .iter()
        .filter(|(_, lines)| lines.is_empty())
        .map(|(key, _)| *key)
        .collect();
    if !missing.is_empty() {
        note(
            &DESCRIPTION_SECTIONS,
            format!("`{name}` lacks {}.", missing.join(", ")),
        );
    }
    let warnings: Vec<_> = description
        .when_not_to_use
        .iter()
        .chain(&description.do_not_use_for)
        .collect();
    let mut words = warnings
        .iter()
        .flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && !"_.-".contains(c)));
    let is_other = |word: &str| word != name && catalog.tools.contains_key(word);
    if !warnings.is_empty()
        && catalog.tools.len() > 1
        && !words.any(|word| is_other(word) || is_other(word.trim_end_matches('.')))
    {
        note(
            &NO_ALTERNATIVE,
            format!("The negative sections of `{name}` name no other tool."),
        );
    }
    for (example, number) in description.examples.iter().zip(1..) {
        let mut example = example.clone();
        example.retain(|name, _| !tool.sets_itself(name));
        let key = tool
            .idempotency
            .key
            .as_deref()
            .map(interlock_json::pointer_token);
        let faults = tool.input.violations_of_arguments(&example.into());
        if let Some(fault) = faults
            .iter()
            .find(|fault| Some(&fault.pointer) != key.as_ref())
        {
            note(
                &INVALID_EXAMPLE,
                format!("In example {number} of `{name}`, {fault}."),
            );
        }
    }
    if tool.is_write() {
        check_write(tool, note);
        check_releases(catalog, tool, note);
    }
}

fn check_write(tool: &Tool, note: &mut impl FnMut(&'static Rule, String)) {
    let (name, rules) = (&tool.name, &tool.idempotency);
    if tool.is_keyless_write() && !rules.idempotent {
        note(
            &UNKEYED_WRITE,
            format!("`{name}` is neither idempotent nor keyed."),
        );
    }
    if rules.key.is_some() && rules.identity.is_none() && !rules.idempotent {
        note(
            &KEY_WITHOUT_IDENTITY,
            format!("`{name}` has a key, and no `identity`."),
        );
    }
    if tool.rollback.is_none() && !tool.can_be_gated() && tool.safe_in.contains(&Pattern::Loop) {
        note(
            &IRREVERSIBLE_IN_LOOP,
            format!("`{name}` is irreversible, ungated, and safe in a loop."),
        );
    }
    for (argument, schema) in tool.input.json().entries("properties") {
        if schema
            .get("default")
            .is_some_and(|default| *default != Json::Null)
            && !tool.input.requires(argument)
        {
            note(
                &DEFAULT_ON_WRITE,
                format!("The argument `{argument}` of `{name}` has a default."),
            );
        }
        let identifies = match &rules.identity {
            Some(Identity::All) => rules.compares(argument),
            Some(Identity::Of(names)) => names.contains(argument),
            None => false,
        };
        if identifies
            && is_free_string(schema)
            && words_of(argument)
                .last()
                .is_some_and(|word| is_among(word, FREE_TEXT))
        {
            note(
                &FREE_TEXT_IDENTITY,
                format!("The identity of `{name}` holds the free text `{argument}`."),
            );
        }
    }
}

/// A tool with no identity needs no release.
fn check_releases(catalog: &Catalog, tool: &Tool, note: &mut impl FnMut(&'static Rule, String)) {
    let name = &tool.name;
    for other in tool
        .releases
        .iter()
        .filter_map(|release| catalog.tools.get(&release.tool))
    {
        let is_mutual = other.releases.iter().any(|release| release.tool == *name);
        if !is_mutual && tool.idempotency.identity.is_some() {
            let other = &other.name;
            note(
                &ONE_WAY_RELEASE,
                format!("`{name}` releases `{other}`, which does not release `{name}`."),
            );
        }
    }
}

/// A server's name may stand before the verb.
fn is_verb_and_resource(words: &[String]) -> bool {
    let is_verb_at = |at: usize| words.len() > at + 1 && is_among(&words[at], VERBS);
    let is_vague = |word: &String| {
        is_among(
            word,
            "and or manage handle do stuff thing things misc anything",
        )
    };
    (is_verb_at(0) || is_verb_at(1)) && !words.iter().any(is_vague)
}
