//! `interlock lock`.

use clap::Args;
use interlock_contract::diff::{Change, drift};
use interlock_contract::{Catalog, Lock};
use interlock_runtime::now;
use interlock_tooling::lock::{to_text, update};

use super::diff;
use crate::failure::{Failure, Outcome, exit};
use crate::options::Common;
use crate::screen::{self, count};
use crate::{files, upstreams};

#[derive(Args)]
pub struct Options {
    /// Lock this tool's breaking changes all the same; may be repeated
    #[arg(long, value_name = "TOOL", requires = "reason")]
    allow_breaking: Vec<String>,
    /// Why, for the lock's record
    #[arg(long, value_name = "TEXT", requires = "allow_breaking", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    reason: Option<String>,
    /// Pin every upstream tool anew, as its server lists it now
    #[arg(long)]
    upstream: bool,
    /// Start no server, not even to pin a tool that has no pin
    #[arg(long, conflicts_with = "upstream")]
    offline: bool,
}

pub async fn run(common: &Common, options: Options) -> Outcome {
    let (catalog, now) = (common.load()?, now());
    let mut lock = Lock::of(&catalog)?;
    let before = lock.changes(&catalog, now);
    if let Some(tool) = options.allow_breaking.iter().find(|tool| {
        !before
            .iter()
            .any(|change| change.breaking && change.tool == **tool)
    }) {
        return Err(Failure::new(format!(
            "`{tool}` has no breaking change to allow. `interlock check` names those that have."
        )));
    }
    let mut changes = match update(
        &mut lock,
        &catalog,
        &options.allow_breaking,
        options.reason.as_deref().unwrap_or_default(),
        now,
    ) {
        Ok(changes) => changes,
        Err(faults) => {
            if common.json {
                screen::emit(&diff::to_json(&before).finish())
            } else {
                screen::complain(faults.render(true))
            }
            return exit(false);
        }
    };
    if !options.offline {
        changes.extend(pin(&catalog, &mut lock, options.upstream).await?);
    }
    let path = catalog.lock_path().unwrap_or_default();
    files::save(&path, &to_text(&lock))?;
    if common.json {
        screen::emit(
            &diff::to_json(&changes)
                .field("file", path.to_string_lossy())
                .finish(),
        );
    } else {
        diff::show(&changes);
        screen::say(format!(
            "Locked {} in {}, with {} pinned.",
            count(catalog.tools.len(), "tool"),
            path.display(),
            count(lock.pins.len(), "upstream tool")
        ));
    }
    exit(true)
}

/// A pin is replaced only `anew`: locking a new tool must not accept another's drift unseen.
async fn pin(catalog: &Catalog, lock: &mut Lock, anew: bool) -> Result<Vec<Change>, Failure> {
    let listings = upstreams::list(catalog, |_, key| anew || !lock.pins.contains_key(key)).await;
    let (mut changes, mut gaps) = (Vec::new(), Vec::new());
    for (tool, key) in catalog.upstream_tools() {
        match listings
            .get(&key.0)
            .filter(|_| anew || !lock.pins.contains_key(&key))
            .map(|listed| listed.as_ref().map(|listed| listed.get(&key.1)))
        {
            Some(Ok(Some(current))) => {
                let drifted = lock
                    .pins
                    .get(&key)
                    .map(|pinned| drift(&tool.name, pinned, Some(current)))
                    .unwrap_or_default();
                changes.extend(drifted.into_iter().map(|change| Change {
                    message: format!("Upstream: {}", change.message),
                    ..change
                }));
                lock.pins.insert(key, current.clone());
            }
            Some(Ok(None)) => gaps.push(format!("The plugin `{}` has no tool `{}`.", key.0, key.1)),
            Some(Err(why)) if !gaps.contains(why) => gaps.push(why.clone()),
            _ => {}
        }
    }
    if !gaps.is_empty() {
        return Err(Failure::new(format!(
            "The lock was left as it is, since a tool could not be pinned. {} With --offline it is written without new pins.",
            gaps.join(" ")
        )));
    }
    Ok(changes)
}
