//! `interlock check`.

mod sarif;

use clap::{Args, ValueEnum};
use interlock_contract::{Catalog, Faults, Lock, diff};
use interlock_json::ObjectWriter;
use interlock_runtime::now;
use interlock_tooling::lint::{self, Finding, Severity};

use crate::failure::{Outcome, exit};
use crate::options::Common;
use crate::screen::{self, BAD, FAINT, GOOD, UNSURE, count};
use crate::upstreams;

/// A common rule of thumb for English and JSON.
const BYTES_A_TOKEN: usize = 4;

#[derive(Args)]
pub struct Options {
    /// Fail on a warning too
    #[arg(long)]
    strict: bool,
    /// Also start each MCP server, and compare its tools with those that the lock has pinned
    #[arg(long)]
    upstream: bool,
    #[arg(long, conflicts_with = "json")]
    format: Option<Format>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
}

pub async fn run(common: &Common, options: Options) -> Outcome {
    let path = common.catalog_path();
    let loaded = common
        .load()
        .and_then(|catalog| Ok((Lock::of(&catalog)?, catalog)));
    let mut findings: Vec<_> = match &loaded {
        Err(faults) if !path.is_file() => return Err(faults.clone().into()),
        Err(faults) => faults
            .0
            .iter()
            .map(|fault| Finding {
                rule: &lint::INVALID_CATALOG,
                fault: fault.clone(),
            })
            .collect(),
        Ok((lock, catalog)) => lint::check(catalog, lock, now()),
    };
    if let (Ok((lock, catalog)), true) = (&loaded, options.upstream) {
        findings.extend(drift(catalog, lock).await);
    }
    findings.sort_by_key(|finding| finding.rule.severity == Severity::Warning);
    let sizes = |catalog: &Catalog| {
        let size = |(name, agent): (&String, _)| {
            let list = catalog.mcp_tools(agent);
            (
                name.clone(),
                list.as_raw().items().unwrap_or_default().len(),
                list.as_str().len(),
            )
        };
        catalog.agents.iter().map(size).collect::<Vec<_>>()
    };
    let sizes = loaded
        .as_ref()
        .map(|(_, catalog)| sizes(catalog))
        .unwrap_or_default();
    let is_fine = findings
        .iter()
        .all(|finding| finding.rule.severity == Severity::Warning && !options.strict);
    match (
        options.format.unwrap_or(if common.json {
            Format::Json
        } else {
            Format::Text
        }),
        loaded,
    ) {
        (Format::Sarif, _) => screen::emit(&sarif::log(&findings)),
        (Format::Json, _) => {
            let size = |(agent, tools, bytes): &(String, usize, usize)| {
                ObjectWriter::new()
                    .field("agent", agent)
                    .field("tools", tools)
                    .field("bytes", bytes)
                    .field("estimated_tokens", bytes / BYTES_A_TOKEN)
            };
            let report = ObjectWriter::new()
                .field("findings", findings.iter().map(to_json).collect::<Vec<_>>());
            screen::emit(
                &report
                    .field("context", sizes.iter().map(size).collect::<Vec<_>>())
                    .finish(),
            );
        }
        (Format::Text, Err(faults)) => screen::say(Faults::render(&faults, true)),
        (Format::Text, Ok((_, catalog))) => {
            findings.iter().for_each(show);
            let (style, verdict) = if is_fine {
                (GOOD, "ok")
            } else {
                (BAD, "failed")
            };
            let writes = count(
                catalog
                    .tools
                    .values()
                    .filter(|tool| tool.is_write())
                    .count(),
                "write",
            );
            let (tools, findings) = (
                count(catalog.tools.len(), "tool"),
                count(findings.len(), "finding"),
            );
            screen::say(format!(
                "{style}{verdict}{style:#}  {}: {tools} ({writes}), {findings}",
                path.display()
            ));
            for (agent, tools, bytes) in sizes {
                screen::say(format!(
                    "    {agent} is shown {} in {bytes} bytes, about {} tokens",
                    count(tools, "tool"),
                    bytes / BYTES_A_TOKEN
                ));
            }
        }
    }
    exit(is_fine)
}

async fn drift(catalog: &Catalog, lock: &Lock) -> Vec<Finding> {
    let (listings, mut findings, mut unreachable) = (
        upstreams::list(catalog, |_, _| true).await,
        Vec::new(),
        Vec::new(),
    );
    for (tool, key) in catalog.upstream_tools() {
        let mut note = |rule: &'static lint::Rule, message: &str| {
            findings.extend(rule.on(
                catalog,
                tool,
                format!("The upstream of `{}`: {message}", tool.name),
            ))
        };
        match (listings.get(&key.0), lock.pins.get(&key)) {
            (Some(Ok(listed)), Some(pinned)) => {
                let changes = diff::drift(&key.1, pinned, listed.get(&key.1));
                let is_breaking = changes.iter().any(|change| change.breaking);
                let said: Vec<_> = changes
                    .iter()
                    .filter(|change| change.breaking == is_breaking)
                    .map(|change| &*change.message)
                    .collect();
                if !said.is_empty() {
                    note(
                        if is_breaking {
                            &lint::UPSTREAM_DRIFT
                        } else {
                            &lint::UPSTREAM_CHANGE
                        },
                        &said.join(" "),
                    );
                }
            }
            (Some(Ok(listed)), None) if listed.contains_key(&key.1) => {
                let rule = if lock.locked.tools.contains_key(&tool.name) {
                    &lint::UPSTREAM_UNPINNED
                } else {
                    &lint::UPSTREAM_CHANGE
                };
                note(rule, "It is not pinned yet.")
            }
            (Some(Ok(_)), None) => note(&lint::UPSTREAM_DRIFT, "The server has no such tool."),
            (Some(Err(why)), _) if !unreachable.contains(&key.0) => {
                note(&lint::UPSTREAM_UNREACHABLE, why);
                unreachable.push(key.0);
            }
            _ => {}
        }
    }
    findings
}

fn show(Finding { rule, fault }: &Finding) {
    let style = if rule.severity == Severity::Error {
        BAD
    } else {
        UNSURE
    };
    screen::say(format!(
        "{style}{}[{}]{style:#} {FAINT}{}{FAINT:#}\n  {}\n  {}\n",
        rule.severity.name(),
        rule.id,
        fault.at,
        fault.message,
        fault.cure
    ));
}

fn to_json(Finding { rule, fault }: &Finding) -> ObjectWriter {
    ObjectWriter::new()
        .field("rule", rule.id)
        .field("severity", rule.severity.name())
        .field("tool", &fault.tool)
        .field("message", format!("{} {}", fault.message, fault.cure))
        .field("file", fault.at.path().to_string_lossy())
        .field("line", fault.at.line())
}
