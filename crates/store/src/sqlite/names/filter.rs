//! The writer's Bloom filter, which tells without reading the file that most new names are new.
//!
//! A bit too many costs a lookup. A bit too few would let a write run twice. Three rules prevent that:
//!
//! - A part of the filter is read from `recent_names`, `staged_names` and the index in one transaction.
//! - Every later row of `recent_names` is added to it, whichever process wrote the row.
//! - If another process has merged rows that this one never saw, every part is dropped.

use std::ops::RangeInclusive;

use super::prefix::Prefix;

/// A name's first 12 bits choose its part, and the next 20 its place there. That makes 16 MiB at most, and
/// rules out nine new names in ten on a ledger of ten million writes.
const PART_BITS: u32 = 12;
const WORDS_IN_PART: usize = 1024;
const PARTS: usize = 1 << PART_BITS;
/// So many are dropped at a time, to be read again without the names that have gone.
const PARTS_RENEWED: usize = PARTS / 32;

pub(super) struct Filter {
    /// Each is read when it is first needed.
    parts: Vec<Option<Part>>,
    /// Every row of `recent_names` up to this one is in its part, if that has been read.
    complete_to: i64,
    next_renewed: usize,
}

pub(super) struct Part(Box<[u32; WORDS_IN_PART]>);

impl Filter {
    pub fn new() -> Self {
        Filter {
            parts: std::iter::repeat_with(|| None).take(PARTS).collect(),
            complete_to: 0,
            next_renewed: 0,
        }
    }

    /// `None` until the prefix's part has been read.
    pub fn may_have(&self, prefix: Prefix) -> Option<bool> {
        let part = self.parts[part_of(prefix)].as_ref()?;
        let (word, mask) = place_of(prefix);
        Some(part.0[word] & mask == mask)
    }

    /// `part` must have every entry among the [`neighbours`] of `prefix`.
    pub fn keep(&mut self, prefix: Prefix, part: Part) {
        self.parts[part_of(prefix)] = Some(part);
    }

    /// Rows must come in order.
    pub fn note(&mut self, prefix: Prefix, row: i64) {
        if let Some(part) = &mut self.parts[part_of(prefix)] {
            part.add(prefix);
        }
        self.complete_to = self.complete_to.max(row);
    }

    /// Must come before the rows that follow `merged_to` are noted.
    pub fn note_merges(&mut self, merged_to: i64) {
        if merged_to > self.complete_to {
            self.parts.fill_with(|| None);
            self.complete_to = merged_to;
        }
    }

    pub fn renew_some(&mut self) {
        self.parts[self.next_renewed..][..PARTS_RENEWED].fill_with(|| None);
        self.next_renewed = (self.next_renewed + PARTS_RENEWED) % PARTS;
    }
}

impl Part {
    pub fn empty() -> Self {
        Part(Box::new([0; _]))
    }

    /// Only the first four bytes count.
    pub fn add(&mut self, prefix: Prefix) {
        let (word, mask) = place_of(prefix);
        self.0[word] |= mask;
    }
}

/// The prefixes that share a part with this one.
pub(super) fn neighbours(prefix: Prefix) -> RangeInclusive<Prefix> {
    let number = u64::from_be_bytes(prefix);
    let later_bits = u64::MAX >> PART_BITS;
    (number & !later_bits).to_be_bytes()..=(number | later_bits).to_be_bytes()
}

fn part_of(prefix: Prefix) -> usize {
    (u64::from_be_bytes(prefix) >> (64 - PART_BITS)) as usize
}

/// A word of its part, and two bits of that word.
fn place_of([a, b, c, d, ..]: Prefix) -> (usize, u32) {
    let number = u32::from_be_bytes([a, b, c, d]);
    let word = (number >> 10) as usize % WORDS_IN_PART;
    let first_bit = (number >> 5) % u32::BITS;
    let second_bit = number % u32::BITS;
    (word, (1 << first_bit) | (1 << second_bit))
}
