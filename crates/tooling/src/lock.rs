//! Writing `interlock.lock`. Reading and honouring it is part of serving.

use std::collections::HashSet;

use indexmap::IndexMap;
use interlock_contract::diff::{Change, Surfaces};
use interlock_contract::{Catalog, Faults, Lock, day_of};
use interlock_json::{Json, Object};

/// Locks the catalog as it is, and gives what changed. Each of `allowed` is a tool whose breaking
/// changes are recorded with `reason`; any other forbidden change leaves the lock as it was.
pub fn update(
    lock: &mut Lock,
    catalog: &Catalog,
    allowed: &[String],
    reason: &str,
    now: i64,
) -> Result<Vec<Change>, Faults> {
    let changes = lock.changes(catalog, now);
    let forbidden: Vec<_> = changes
        .iter()
        .filter(|change| change.is_forbidden())
        .collect();
    let faults: Vec<_> = forbidden
        .iter()
        .filter(|change| change.kind == "name_reused" || !allowed.contains(&change.tool))
        .filter_map(|change| catalog.fault_of(change))
        .collect();
    if !faults.is_empty() {
        return Err(Faults(faults));
    }
    for tool in allowed {
        let broken: Vec<_> = forbidden
            .iter()
            .filter(|change| change.tool == *tool)
            .map(|change| change.message.as_str())
            .collect();
        if !broken.is_empty() {
            let exception = Object::default()
                .with("tool", tool.as_str())
                .with("date", day_of(now).to_string())
                .with("reason", reason)
                .with("changes", broken);
            lock.exceptions.push(exception.into());
        }
    }
    for name in lock.locked.names() {
        if !catalog.tools.contains_key(catalog.name_of(name)) {
            lock.retired.push(name.into());
        }
    }
    lock.locked = Surfaces::of(catalog);
    let used: HashSet<_> = catalog.upstream_tools().map(|(_, key)| key).collect();
    lock.pins.retain(|key, _| used.contains(key));
    Ok(changes)
}

/// The file. It is sorted, so that the same catalog always gives the same text.
pub fn to_text(lock: &Lock) -> String {
    let sorted = |mut records: IndexMap<String, Json>| {
        records.sort_keys();
        records.into_iter().collect::<Object>()
    };
    let mut pins = lock.pins.clone();
    pins.sort_keys();
    let mut by_plugin = IndexMap::<String, Object>::new();
    for ((plugin, name), pin) in pins {
        by_plugin.entry(plugin).or_default().insert(&name, pin);
    }
    let upstream: Object = by_plugin
        .into_iter()
        .map(|(plugin, pins)| (plugin, pins.into()))
        .collect();
    let file = Object::default()
        .with("version", 1)
        .with("locked", sorted(lock.locked.tools.clone()))
        .with(
            "agents",
            sorted(lock.locked.agents.clone().unwrap_or_default()),
        )
        .with("upstream", upstream)
        .with("retired", lock.retired.clone())
        .with("exceptions", lock.exceptions.clone());
    Json::from(file).pretty()
}
