//! `interlock import`.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use interlock_json::{Json, Object, ObjectWriter, Raw};
use interlock_plugins::{McpServer, OnlyClient};
use interlock_tooling::import::{
    self, Imported, LeftOut, Question, Source, plugin_name, variable_name,
};

use crate::failure::{Failure, Outcome, exit};
use crate::files;
use crate::options::Common;
use crate::screen::{self, count};
use crate::server::Server;

#[derive(Args)]
pub struct Options {
    #[command(subcommand)]
    from: From,
    /// The catalog to write or add to [default: interlock.yaml]
    #[arg(short, long, global = true, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The plugin's name [default: from the server's or the API's]
    #[arg(long, global = true, value_name = "NAME")]
    plugin: Option<String>,
    /// Only the tools whose name, operation id, tag or path this matches; may be repeated
    #[arg(long, global = true, value_name = "GLOB")]
    only: Vec<String>,
}

#[derive(Subcommand)]
enum From {
    /// A live MCP server
    Mcp(Server),
    /// A saved answer to tools/list
    Tools { file: PathBuf },
    /// An OpenAPI 3 or Swagger 2 document, in JSON or YAML
    Openapi {
        file: PathBuf,
        /// In place of the document's first server
        #[arg(long, value_name = "URL")]
        base_url: Option<String>,
    },
}

pub async fn run(
    common: &Common,
    Options {
        from,
        output,
        plugin,
        only,
    }: Options,
) -> Outcome {
    let path = output.unwrap_or_else(|| common.catalog_path());
    let mut source = match from {
        From::Mcp(server) => from_server(&server, plugin, &path).await?,
        From::Tools { file } => import::from_saved_list(&file, plugin)?,
        From::Openapi { file, base_url } => import::from_openapi(&file, plugin, base_url)?,
    };
    source.select(&only).map_err(|glob| {
        Failure::new(format!(
            "No tool's name, tag or path matches `{glob}`. Correct --only."
        ))
    })?;
    let left_out = std::mem::take(&mut source.left_out);
    for LeftOut { name, reason, .. } in &left_out {
        screen::warn(format!("{name} is left out: {reason}."));
    }
    let before = match std::fs::read_to_string(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => {
            return Err(Failure::new(format!(
                "{} cannot be added to: {error}. Name another file with -o.",
                path.display()
            )));
        }
        Ok(text) => Some(text),
    };
    let imported = import::add_to(&path, before.as_deref(), source)?;
    if before.as_ref() != Some(&imported.text) {
        files::save(&path, &imported.text)?;
    }
    if common.json {
        report_as_json(&path, &imported, &left_out);
    } else {
        report(&path, &imported);
    }
    exit(true)
}

fn report_as_json(path: &Path, imported: &Imported, left_out: &[LeftOut]) {
    let reason = |one: &LeftOut| {
        ObjectWriter::new()
            .field("tool", &one.name)
            .field("reason", &one.reason)
    };
    let question = |one: &Question| {
        ObjectWriter::new()
            .field("question", one.text)
            .field("tools", &one.tools)
    };
    let report = ObjectWriter::new()
        .field("file", path.to_string_lossy())
        .field("added", &imported.added)
        .field("left_out", left_out.iter().map(reason).collect::<Vec<_>>())
        .field(
            "decisions",
            imported.questions.iter().map(question).collect::<Vec<_>>(),
        );
    screen::emit(&report.finish());
}

fn report(path: &Path, imported: &Imported) {
    let known = match imported.known {
        0 => String::new(),
        known => format!("; {known} had been imported before"),
    };
    let added = count(imported.added.len(), "tool");
    screen::say(format!("Added {added} to {}{known}.", path.display()));
    if let Some(plugin) = &imported.reused {
        screen::say(format!(
            "They go to the plugin `{plugin}`, as the file has it. For another server, name a new one with --plugin."
        ));
    }
    if imported.added.is_empty() {
        return;
    }
    screen::say("\nTo decide, each marked REVIEW in the file:");
    if imported.reused.is_none() {
        screen::say("- Are the plugin's address and credentials right?");
    }
    if !imported.weakened.is_empty() {
        screen::say("- Can these do without a constraint that could not be kept?");
        screen::say(some_of(&imported.weakened));
    }
    for question in &imported.questions {
        screen::say(format!("- {}", question.text));
        screen::say(some_of(&question.tools));
    }
    screen::say("\nThen run `interlock check` and `interlock lock`.");
}

/// The file has them all.
fn some_of(names: &[String]) -> String {
    const SHOWN: usize = 6;
    match names.split_at_checked(SHOWN) {
        Some((shown, rest)) if !rest.is_empty() => {
            format!("    {} and {} more", shown.join(", "), rest.len())
        }
        _ => format!("    {}", names.join(", ")),
    }
}

async fn from_server(
    options: &Server,
    plugin: Option<String>,
    catalog: &Path,
) -> Result<Source, Failure> {
    let server = McpServer::new(options.settings()?, OnlyClient::default());
    let connection = server.connection(None).await;
    server.stop().await;
    let connection = connection.map_err(Failure::new)?;
    let own_name = connection
        .client
        .identity
        .info
        .as_raw()
        .get("name")
        .and_then(Raw::string)
        .unwrap_or_default();
    let (plugin, literal) = (
        plugin.unwrap_or_else(|| plugin_name(&own_name)),
        |text: &str| Json::from(text.replace("${", "$${")),
    );
    let (settings, review) = match &options.url {
        Some(url) => {
            // A header's value is a secret, and stays out of the file.
            let variable = |header: &String| {
                header.split_once(':').map(|(name, _)| {
                    (
                        name.trim().to_owned(),
                        format!("${{{}}}", variable_name(&plugin, name)).into(),
                    )
                })
            };
            let mut settings = Object::default().with("url", literal(url));
            if !options.header.is_empty() {
                settings.insert(
                    "headers",
                    options
                        .header
                        .iter()
                        .filter_map(variable)
                        .collect::<Object>(),
                );
            }
            (
                settings,
                "set any variable; put a secret in the URL in one too",
            )
        }
        None => {
            let (here, mut words) = (
                std::env::current_dir().unwrap_or_default(),
                options.command.clone(),
            );
            let is_elsewhere =
                std::path::absolute(catalog).is_ok_and(|catalog| catalog.parent() != Some(&here));
            if let Some(program) = words.first_mut().filter(|program| {
                is_elsewhere && program.to_string_lossy().contains(std::path::is_separator)
            }) {
                *program = here.join(&program).into();
            }
            let mut settings = Object::default().with(
                "command",
                words
                    .iter()
                    .map(|word| literal(&word.to_string_lossy()))
                    .collect::<Vec<_>>(),
            );
            if is_elsewhere {
                settings.insert("cwd", literal(&here.to_string_lossy()));
            }
            (
                settings,
                "it inherits few variables; pass those that it needs under env",
            )
        }
    };
    Ok(import::from_definitions(
        plugin,
        settings,
        review,
        &connection.tools,
    ))
}
