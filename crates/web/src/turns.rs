//! A bound on the memory of all replies together. A reply that grows past a size waits for one of the few turns of that
//! size. Turns are taken in the order of their sizes, so the holder of the largest never waits.

use tokio::sync::{Semaphore, SemaphorePermit};

static SIZES: [(usize, Semaphore); 3] = [
    (128 << 10, Semaphore::const_new(48)),
    (1 << 20, Semaphore::const_new(6)),
    (8 << 20, Semaphore::const_new(1)),
];

/// One reply's turns.
#[derive(Default)]
pub struct Turns(Vec<Option<SemaphorePermit<'static>>>);

impl Turns {
    pub async fn grow_to(&mut self, bytes: usize) {
        while let Some((_, turns)) = SIZES.get(self.0.len()).filter(|(size, _)| bytes > *size) {
            self.0.push(turns.acquire().await.ok());
        }
    }

    pub fn are_held(&self) -> bool {
        !self.0.is_empty()
    }
}
