//! `interlock init`.

use std::io::{ErrorKind, Write};

use interlock_json::{ObjectWriter, WriteJson};

use crate::failure::{Failure, Outcome, exit};
use crate::options::Common;
use crate::screen;

const CATALOG: &str = include_str!("init.yaml");

pub fn run(common: &Common) -> Outcome {
    let path = common.catalog_path();
    let written = std::fs::File::create_new(&path)
        .and_then(|mut file| file.write_all(CATALOG.replace("PROGRAM", &program()).as_bytes()));
    written.map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => Failure::new(format!(
            "{} is already there, and was left as it is. Name another file with -c.",
            path.display()
        )),
        _ => Failure::new(format!(
            "{} cannot be written: {error}. Check that its folder exists and is writable.",
            path.display()
        )),
    })?;
    if common.json {
        screen::emit(
            &ObjectWriter::new()
                .field("file", path.to_string_lossy())
                .finish(),
        );
        return exit(true);
    }
    let command = if path.as_os_str() == "interlock.yaml" {
        "interlock".into()
    } else {
        format!("interlock -c {path:?}")
    };
    screen::say(format!(
        r#"Wrote {}, with two tools that keep notes in a file. Try them:

  {command} tools
  {command} call add_note '{{"text": "Buy milk", "idempotency_key": "n-1"}}'    # twice
  {command} call list_notes
  {command} calls list"#,
        path.display()
    ));
    exit(true)
}

/// How the catalog starts this very program: by name if that finds it, so that the file can be shared.
fn program() -> String {
    let Ok(own) = std::env::current_exe() else {
        return "interlock".into();
    };
    let path = std::env::var_os("PATH").unwrap_or_default();
    let found = std::env::split_paths(&path)
        .find_map(|folder| folder.join(own.file_name()?).canonicalize().ok());
    if found == own.canonicalize().ok() {
        "interlock".into()
    } else {
        own.to_string_lossy()
            .replace("${", "$${")
            .to_raw()
            .into_string()
    }
}
