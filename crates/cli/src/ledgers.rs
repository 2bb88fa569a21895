//! The ledgers that `wrap` keeps in the account's state folder. Beside each is a file with its
//! server's name.

use std::path::{Path, PathBuf};

use interlock_contract::Digest;
use interlock_plugins::state_folder;

use crate::failure::Failure;

const NAME_EXTENSION: &str = "server";

pub struct WrapLedger {
    /// Empty until a `wrap` has met the server.
    pub server: String,
    pub file: PathBuf,
}

/// The ledger of the server that these words reach.
pub fn file_for(words: &[String]) -> Result<PathBuf, Failure> {
    let no_home =
        || Failure::new("There is no home folder for the store. Name one with --store FILE.");
    let digest = Digest::of(&Vec::from_iter(words.iter().map(String::as_str)));
    Ok(state_folder()
        .ok_or_else(no_home)?
        .join(format!("wrap-{:.16}.db", digest.to_string())))
}

pub fn note_server(ledger: &Path, name: &str) {
    if let Err(error) = std::fs::write(ledger.with_extension(NAME_EXTENSION), name) {
        tracing::warn!("the ledger will not be found by its server's name: {error}");
    }
}

pub fn all() -> Vec<WrapLedger> {
    let entries = state_folder().and_then(|folder| folder.read_dir().ok());
    let files = entries
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let mut ledgers = Vec::new();
    for file in files.filter(|file| file.extension().is_some_and(|extension| extension == "db")) {
        let server =
            std::fs::read_to_string(file.with_extension(NAME_EXTENSION)).unwrap_or_default();
        ledgers.push(WrapLedger { server, file });
    }
    ledgers.sort_by(|a, b| (&a.server, &a.file).cmp(&(&b.server, &b.file)));
    ledgers
}

/// By the whole of a server's name, or else by a part of it.
pub fn find(name: &str) -> Result<PathBuf, Failure> {
    let mut found = all();
    found.retain(|ledger| ledger.server.to_lowercase().contains(&name.to_lowercase()));
    if found.iter().any(|ledger| ledger.server == name) {
        found.retain(|ledger| ledger.server == name);
    }
    match &found[..] {
        [only] => Ok(only.file.clone()),
        [] => Err(Failure::new(format!(
            "No wrapped server is called {name:?}. `interlock ledgers` lists them."
        ))),
        _ => Err(Failure::new(format!(
            "Several ledgers are of a server called {name:?}. Choose one from `interlock ledgers`, with --store."
        ))),
    }
}
