//! `interlock init`.

use std::io::{ErrorKind, Write};
use std::path::Path;

use clap::Args;
use interlock_json::{ObjectWriter, WriteJson};

use crate::failure::{Failure, Outcome, exit};
use crate::options::Common;
use crate::screen;

const PYTHON_PROJECT: [(&str, &str); 3] = [
    ("tools.py", include_str!("tools.py")),
    ("agent.py", include_str!("agent.py")),
    ("test_tools.py", include_str!("test_tools.py")),
];

#[derive(Args)]
pub struct Options {
    /// Write a small Python agent instead, whose functions have contracts
    #[arg(long)]
    python: bool,
}

pub fn run(common: &Common, options: Options) -> Outcome {
    if options.python {
        python_project(common)
    } else {
        catalog(common)
    }
}

fn catalog(common: &Common) -> Outcome {
    let path = common.catalog_path();
    create(
        &path,
        &include_str!("interlock.yaml").replace("PROGRAM", &program()),
    )?;
    // A folder that is there already has another catalog's cases.
    let scenario = path.with_file_name("scenarios").join("notes.yaml");
    let has_scenario = std::fs::create_dir(path.with_file_name("scenarios")).is_ok();
    if has_scenario {
        create(&scenario, include_str!("notes.yaml"))?;
    }
    if common.json {
        let scenario = has_scenario.then(|| scenario.to_string_lossy());
        screen::emit(
            &ObjectWriter::new()
                .field("file", path.to_string_lossy())
                .optional("scenario", scenario)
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
    if has_scenario {
        screen::say(format!(
            "  {command} test    # plays {}",
            scenario.display()
        ));
    }
    exit(true)
}

fn python_project(common: &Common) -> Outcome {
    common.refuse_catalog("init --python")?;
    let names = PYTHON_PROJECT.map(|(name, _)| name);
    if let Some(taken) = names.iter().find(|name| Path::new(name).exists()) {
        return Err(Failure::new(format!(
            "{taken} is already there, so nothing was written. Use an empty folder."
        )));
    }
    for (name, text) in PYTHON_PROJECT {
        create(Path::new(name), text)?;
    }
    if common.json {
        screen::emit(&ObjectWriter::new().field("files", names.to_vec()).finish());
        return exit(true);
    }
    screen::say(format!(
        r#"Wrote {}. Try them:

  pip install pytest openai                    # beside the SDK, interlock-gateway
  pytest                                       # needs no model
  python agent.py "Refund order A1 in full"    # needs OPENAI_API_KEY
  interlock calls list"#,
        names.join(", ")
    ));
    exit(true)
}

fn create(path: &Path, text: &str) -> Result<(), Failure> {
    let written =
        std::fs::File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes()));
    let path = path.display();
    written.map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => Failure::new(format!(
            "{path} is already there, and was left as it is. Name another file with -c."
        )),
        _ => Failure::new(format!(
            "{path} cannot be written: {error}. Check that its folder exists and is writable."
        )),
    })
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
