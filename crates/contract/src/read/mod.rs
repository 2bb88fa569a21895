//! From files to a [`Catalog`], or to every fault in them.

mod access;
mod address;
mod agent;
mod application;
mod credentials;
mod declaration;
mod defaults;
mod description;
mod errors;
mod expression;
mod facts;
mod files;
mod follow_up;
mod idempotency;
mod input;
mod lifecycle;
mod link;
mod names;
mod observed;
mod output;
mod plugin;
mod policy;
mod retry;
mod rules;
mod run;
mod search;
mod targets;
mod tool;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use interlock_json::MAX_DEPTH;

pub use self::application::{Application, Function};
pub use self::declaration::Declaration;
pub use self::errors::is_reserved_code;
pub use self::lifecycle::LINT_WARNINGS;
use self::names::Declared;
use crate::agent::Agent;
use crate::catalog::{Catalog, Limits};
use crate::fault::Faults;
use crate::source::{self, Fields, Node, Report, Setting};
use crate::template::Template;
use crate::tool::Tool;

const DEFAULT_RETENTION: Duration = Duration::from_secs(30 * 86_400);

impl Catalog {
    /// Where the ledger is if no `store` is given.
    pub const DEFAULT_STORE: &str = ".interlock/ledger.db";

    /// Reads a catalog and the files that it includes. No environment variable is read.
    pub fn load(path: &Path) -> Result<Catalog, Faults> {
        Catalog::load_with(path, &[])
    }

    /// As [`Catalog::load`], with more tools that a program declares.
    pub fn load_with(path: &Path, more: &[Declaration]) -> Result<Catalog, Faults> {
        let mut faults = Vec::new();
        let root = source::load(path, &mut faults)?;
        let more: Vec<_> = more
            .iter()
            .map(|tool| tool.as_file(&mut faults))
            .collect::<Result<_, _>>()?;
        read(&root, &more, Report::new(faults))
    }

    /// As [`Catalog::load`], for text that stands in for the file at `path`.
    pub fn parse(path: &Path, text: &str) -> Result<Catalog, Faults> {
        let mut faults = Vec::new();
        let root = source::parse(path, text.into(), &mut faults)?;
        read(&root, &[], Report::new(faults))
    }
}

fn read(root: &Node, more: &[Node], report: Report) -> Result<Catalog, Faults> {
    let catalog = files::top_level(root, &report).map(|top| {
        let included = files::load_included(&top);
        let parts: Vec<_> = included
            .iter()
            .chain(more)
            .filter_map(|node| files::part(node, &report))
            .collect();
        assemble(&top, &parts)
    });
    let mut faults = report.into_inner();
    faults.sort_by_cached_key(|fault| {
        (
            fault.at.path() != root.at.path(),
            fault.at.path().to_owned(),
            fault.at.line(),
            fault.at.start,
        )
    });
    // A fault in an anchor is found once for each alias.
    faults.dedup_by(|a, b| {
        let [a, b] = [a, b].map(|of| (of.at.path(), of.at.line(), of.at.start, &of.message));
        a == b
    });
    catalog.filter(|_| faults.is_empty()).ok_or(Faults(faults))
}

fn assemble<'a>(top: &Fields<'a>, parts: &[Fields<'a>]) -> Catalog {
    let section = |key| files::merge(std::iter::once(top).chain(parts), key);
    let plugins = section("plugins")
        .into_iter()
        .map(|(name, setting)| (name, plugin::read(setting)))
        .collect();
    let budgets = section("budgets")
        .into_iter()
        .map(|(name, setting)| (name, rules::budget(setting).map(Arc::new)))
        .collect();
    let declared = Declared {
        plugins,
        budgets,
        tools: section("tools"),
    };
    let declared_agents = section("agents");
    let mut tools = read_tools(top, parts, &declared);
    let mut agent_names: Vec<_> = declared_agents.keys().copied().collect();
    if agent_names.is_empty() {
        agent_names.push("default");
    }
    let mut policies = IndexMap::new();
    for (name, setting) in section("policies") {
        let policy = policy::read(setting, &declared, &agent_names, &mut tools);
        policies.extend(policy.map(|policy| (name.to_owned(), policy)));
    }
    targets::check(&declared, &tools);
    tools.values_mut().for_each(observed::set_apart);
    let tools = link::finish(tools, &policies);
    let aliases = lifecycle::all_aliases(&declared, &tools);
    let read_agent = |setting: &Setting| {
        Some((
            setting.name.to_owned(),
            agent::read(*setting, &declared, &tools)?,
        ))
    };
    let mut agents: IndexMap<_, _> = declared_agents.values().filter_map(read_agent).collect();
    if agents.is_empty() {
        agents.extend([Agent::default_over(&tools)]);
    }
    Catalog {
        store: Some(store(top)),
        auth: top
            .get("auth")
            .and_then(|setting| access::auth(setting, &agents)),
        cors_origins: top.get("cors").and_then(access::cors).unwrap_or_default(),
        webhook: top.get("webhook").and_then(access::webhook),
        embeddings: top.get("search").and_then(search::embeddings),
        sources: files::patterns(top),
        at: Some(top.owner.node.at.clone()),
        aliases,
        retention: top
            .get("retention")
            .and_then(|setting| setting.positive_duration())
            .unwrap_or(DEFAULT_RETENTION),
        limits: top.get("limits").and_then(limits).unwrap_or_default(),
        plugins: declared
            .plugins
            .into_iter()
            .filter_map(|(name, plugin)| Some((name.into(), plugin?)))
            .collect(),
        models: top
            .entries("models")
            .iter()
            .filter_map(plugin::model)
            .collect(),
        budgets: declared
            .budgets
            .into_values()
            .flatten()
            .map(|budget| (budget.name.clone(), budget))
            .collect(),
        policies,
        tools,
        agents,
    }
}

fn read_tools<'a>(
    top: &Fields<'a>,
    parts: &[Fields<'a>],
    declared: &Declared<'a>,
) -> IndexMap<String, Tool> {
    let files = std::iter::once(top).chain(parts);
    let defaults: Vec<_> = files
        .map(|file| defaults::read(file, &tool::KEYS))
        .collect();
    let mut tools = IndexMap::new();
    for setting in declared.tools.values() {
        let setting = Setting {
            tool: Some(setting.name),
            ..*setting
        };
        if let Some(tool) = tool::read(setting, declared, &defaults) {
            tools.insert(tool.name.clone(), tool);
        }
    }
    tools
}

fn store(top: &Fields) -> Template {
    let given = top
        .get("store")
        .and_then(|setting| setting.text().and_then(|_| setting.template()));
    given.unwrap_or_else(|| Template::literal(Catalog::DEFAULT_STORE, &top.owner.node.at))
}

fn limits(setting: Setting) -> Option<Limits> {
    let fields = setting.fields(&[
        "argument_bytes",
        "argument_depth",
        "reply_bytes",
        "calls_in_flight",
    ])?;
    let limit = |key, most: u64, default| {
        fields
            .get(key)
            .and_then(|setting| setting.number(1..=most))
            .unwrap_or(default)
    };
    let default = Limits::default();
    // One record holds a call's arguments and its reply, and SQLite's largest is a gigabyte.
    Some(Limits {
        argument_bytes: limit("argument_bytes", 64 << 20, default.argument_bytes),
        argument_depth: limit("argument_depth", MAX_DEPTH as u64, default.argument_depth),
        reply_bytes: limit("reply_bytes", 128 << 20, default.reply_bytes),
        calls_in_flight: limit("calls_in_flight", 65_536, default.calls_in_flight),
    })
}
