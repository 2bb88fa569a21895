//! The operator's token: from the environment, or made at the first start and kept beside the store.

use std::io::Write;
use std::path::Path;

use interlock_runtime::{StorePlace, environment};
use interlock_server::DoorRuntime;
use interlock_server::OperatorToken;

use crate::failure::Failure;

pub const VARIABLE: &str = "INTERLOCK_OPERATOR_TOKEN";

pub fn from_environment() -> Option<String> {
    token_in(&environment(VARIABLE)?)
}

pub fn from_file(store: &StorePlace) -> Option<String> {
    token_in(&std::fs::read_to_string(store.token_file()).ok()?)
}

fn token_in(text: &str) -> Option<String> {
    Some(text.trim())
        .filter(|token| !token.is_empty())
        .map(String::from)
}

pub fn operator(runtime: &DoorRuntime) -> Result<Option<OperatorToken>, Failure> {
    if let Some(token) = from_environment() {
        tracing::info!("the operator's token is the one in {VARIABLE}");
        return Ok(Some(OperatorToken::new("operator", &token)));
    }
    if runtime.served().parts.has_operators() {
        tracing::info!("the operators are those of the catalog's auth.operators");
        return Ok(None);
    }
    let path = runtime.store.token_file();
    let created = if path.exists() {
        Ok(())
    } else {
        create(
            &path,
            &(runtime.engine.new_secret() + &runtime.engine.new_secret()),
        )
    };
    let cause = created.err().map_or_else(
        || "it is empty or unreadable".into(),
        |error| error.to_string(),
    );
    let unusable = || {
        Failure::new(format!(
            "The operator's token in {} cannot be used: {cause}. Delete the file, or set {VARIABLE}.",
            path.display()
        ))
    };
    let token = from_file(&runtime.store).ok_or_else(unusable)?;
    tracing::info!("the operator's token is in {path:?}");
    Ok(Some(OperatorToken::fallback(&token)))
}

/// Whole or not at all, and only for its owner. Of two gateways that start together, one wins.
fn create(path: &Path, token: &str) -> std::io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(draft, "{token}")?;
    draft.as_file().sync_all()?;
    draft
        .persist_noclobber(path)
        .map(drop)
        .map_err(|failed| failed.error)
}
