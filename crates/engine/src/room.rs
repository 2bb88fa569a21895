//! Room for calls in flight, shared so that no one tool or tenant can take all of it.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{ArgumentText, CallRequest, Problem};

/// What large arguments may take together, once they are parsed. One call alone is always let in.
const MOST_BYTES: usize = 128 << 20;
pub(crate) const LARGE_BYTES: usize = 16 << 10;

#[derive(Default)]
pub(crate) struct Room {
    taken: Mutex<Taken>,
    names: RandomState,
}

#[derive(Default)]
struct Taken {
    calls: usize,
    bytes: usize,
    /// By tool and by tenant.
    shares: HashMap<u64, usize>,
}

pub(crate) struct Place {
    room: Arc<Room>,
    holders: Option<[u64; 2]>,
    bytes: usize,
}

impl Room {
    /// The last quarter is kept from a call whose tool and tenant each hold a quarter already, and the last eighth from
    /// one for which either does. The gateway's own work has no `request`, and may use all.
    pub fn enter(
        self: &Arc<Self>,
        most: usize,
        request: Option<&CallRequest>,
    ) -> Result<Place, Problem> {
        let holders = request.map(|request| {
            [(true, &request.tool), (false, &request.caller.tenant)]
                .map(|holder| self.names.hash_one(holder))
        });
        let (bytes, mut taken) = (request.map_or(0, weight), self.taken());
        let is_heavy = |holder: &&u64| {
            taken
                .shares
                .get(holder)
                .is_some_and(|calls| *calls >= most / 4)
        };
        let kept = [0, most / 8, most / 4][holders.iter().flatten().filter(is_heavy).count()];
        if taken.calls + kept >= most {
            let whose = if taken.calls >= most {
                ""
            } else {
                " for this tool or tenant"
            };
            return Err(Problem::overloaded(&format!(
                "The gateway has too many calls in flight{whose}."
            )));
        }
        if bytes > 0 && taken.bytes > 0 && taken.bytes + bytes > MOST_BYTES {
            return Err(Problem::overloaded(
                "The gateway has too many large calls in flight.",
            ));
        }
        (taken.calls, taken.bytes) = (taken.calls + 1, taken.bytes + bytes);
        holders
            .iter()
            .flatten()
            .for_each(|holder| *taken.shares.entry(*holder).or_default() += 1);
        Ok(Place {
            room: self.clone(),
            holders,
            bytes,
        })
    }

    pub fn calls(&self) -> usize {
        self.taken().calls
    }

    fn taken(&self) -> MutexGuard<'_, Taken> {
        self.taken.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// About what a call holds: its text several times over, and each value twice.
fn weight(request: &CallRequest) -> usize {
    match &request.arguments {
        ArgumentText::Text(text) if text.len() > LARGE_BYTES => {
            8 * text.len()
                + 100
                    * text
                        .bytes()
                        .filter(|byte| matches!(byte, b',' | b'[' | b':'))
                        .count()
        }
        _ => 0,
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut taken = self.room.taken();
        (taken.calls, taken.bytes) = (taken.calls - 1, taken.bytes - self.bytes);
        for holder in self.holders.iter().flatten() {
            match taken.shares.get_mut(holder) {
                Some(calls @ 2..) => *calls -= 1,
                _ => drop(taken.shares.remove(holder)),
            }
        }
    }
}
