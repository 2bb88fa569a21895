//! `interlock keys`.

use clap::Subcommand;
use interlock_contract::Digest;
use interlock_json::ObjectWriter;

use crate::failure::{Failure, Outcome, exit};
use crate::options::Common;
use crate::screen;

#[derive(Subcommand)]
pub enum Action {
    /// Print a new key, and its hash for the catalog's `auth`
    New,
}

pub fn run(common: &Common, Action::New: Action) -> Outcome {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)
        .map_err(|error| Failure::new(format!("The system gave no random bytes: {error}.")))?;
    let key = format!("ilk_{}", Digest(bytes));
    let hash = Digest::of_key(&key).to_string();
    if common.json {
        screen::emit(
            &ObjectWriter::new()
                .field("key", key)
                .field("sha256", hash)
                .finish(),
        );
    } else {
        screen::say(format!(
            "key     {key}\nsha256  {hash}\n\nGive the key to its holder; it is kept nowhere. List the hash under auth.keys, operators or monitors:\n\n  - {{ name: NAME, sha256: \"{hash}\" }}"
        ));
    }
    exit(true)
}
