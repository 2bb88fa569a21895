//! Capacity for work in flight, shared so that no tenant, tool or plugin can take all of it.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use interlock_ledger::Problem;

/// What large arguments may take together, once they are parsed. One call alone is always let in.
const MOST_BYTES: usize = 128 << 20;

/// One tenant's calls to one tool may hold this many places for each that is free: alone, three
/// quarters. Each further one that hangs gets less, and some are always left.
const HELD_BY_TENANT_ON_TOOL: usize = 3;

/// The same for all of a tenant's, a tool's or a plugin's: alone, seven eighths.
const HELD_BY_GROUP: usize = 7;

#[derive(Default)]
pub(crate) struct Capacity {
    taken: Mutex<Taken>,
    hasher: RandomState,
}

/// Who asks for a place.
#[derive(Clone, Copy)]
pub(crate) struct Claim<'a> {
    pub tenant: &'a str,
    pub tool: &'a str,
    pub plugin: Option<&'a str>,
    pub bytes: usize,
}

/// It is given back when it is dropped.
pub(crate) struct Place {
    capacity: Arc<Capacity>,
    groups: [Option<u64>; 4],
    bytes: usize,
}

#[derive(Default)]
struct Taken {
    places: usize,
    bytes: usize,
    by_group: HashMap<u64, usize>,
}

impl Capacity {
    /// Takes one of `most` places.
    pub fn take(self: &Arc<Self>, most: usize, claim: Claim<'_>) -> Result<Place, Problem> {
        let group =
            |kind: u8, first: &str, second: &str| self.hasher.hash_one((kind, first, second));
        let pair = group(0, claim.tenant, claim.tool);
        let groups = [
            Some(pair),
            Some(group(1, claim.tenant, "")),
            Some(group(2, claim.tool, "")),
            claim.plugin.map(|plugin| group(3, plugin, "")),
        ];

        let mut taken = self.taken();
        let free = most.saturating_sub(taken.places);
        if free == 0 {
            return Err(Problem::overloaded(
                "The gateway has too many calls in flight.",
            ));
        }
        let held = |group: &u64| taken.by_group.get(group).copied().unwrap_or(0);
        let has_its_share = held(&pair) >= HELD_BY_TENANT_ON_TOOL * free
            || groups
                .iter()
                .flatten()
                .any(|group| held(group) >= HELD_BY_GROUP * free);
        if has_its_share {
            let why = "The gateway has too many calls in flight for this tool or tenant.";
            return Err(Problem::overloaded(why));
        }
        if claim.bytes > 0 && taken.bytes > 0 && taken.bytes + claim.bytes > MOST_BYTES {
            return Err(Problem::overloaded(
                "The gateway has too many large calls in flight.",
            ));
        }

        taken.places += 1;
        taken.bytes += claim.bytes;
        for group in groups.iter().flatten() {
            *taken.by_group.entry(*group).or_default() += 1;
        }
        Ok(Place {
            capacity: self.clone(),
            groups,
            bytes: claim.bytes,
        })
    }

    pub fn in_use(&self) -> usize {
        self.taken().places
    }

    fn taken(&self) -> MutexGuard<'_, Taken> {
        self.taken.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut taken = self.capacity.taken();
        taken.places -= 1;
        taken.bytes -= self.bytes;
        for group in self.groups.iter().flatten() {
            match taken.by_group.get_mut(group) {
                Some(places @ 2..) => *places -= 1,
                _ => drop(taken.by_group.remove(group)),
            }
        }
    }
}
