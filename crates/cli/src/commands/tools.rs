//! `interlock tools`.

use clap::Args;
use clap::builder::PossibleValuesParser;
use interlock_contract::{BuiltIn, Tool};
use interlock_dialects::{Export, Finding, Format};
use interlock_engine::{Caller, Generation};
use interlock_json::{ObjectWriter, printable};
use interlock_runtime::environment;

use crate::failure::{Failure, Outcome, exit};
use crate::options::{Common, agent_of};
use crate::screen::{self, FAINT, STRONG, UNSURE, indented};

#[derive(Args)]
pub struct Options {
    /// The agent, if the catalog has several
    #[arg(long)]
    agent: Option<String>,
    /// The shape of the JSON; giving one implies --json
    #[arg(long, value_parser = PossibleValuesParser::new(["mcp"].into_iter().chain(Format::ALL.map(Format::name))))]
    format: Option<String>,
    /// Use the provider's strict mode, for each tool that it can express
    #[arg(long, requires = "format")]
    strict: bool,
    /// Show only the tools that best fit these words
    #[arg(long)]
    query: Option<String>,
    /// How many of those [default: 5]
    #[arg(long, requires = "query")]
    limit: Option<usize>,
}

pub async fn run(common: &Common, options: Options) -> Outcome {
    let catalog = common.load()?;
    let name = agent_of(&catalog, options.agent.as_deref())?;
    let mut agent = catalog.agents[name].clone();
    if let Some(query) = &options.query {
        agent.tools = search(&catalog, name, query, options.limit.unwrap_or(5)).await?;
        agent.built_ins.clear();
    }
    let agent = &agent;
    if let Some(format) = options.format.as_deref().and_then(Format::from_name) {
        let export = Export::new(catalog.mcp_tools(agent).as_raw(), format, options.strict);
        for Finding { tool, message, .. } in &export.findings {
            let subject = tool
                .as_ref()
                .map(|tool| format!("{tool}: "))
                .unwrap_or_default();
            screen::warn(format!("{subject}{message}"));
        }
        screen::emit(&export.to_json());
    } else if options.strict {
        return Err(Failure::new(
            "MCP has no strict mode. Name a provider's format.",
        ));
    } else if common.json || options.format.is_some() {
        screen::emit(
            &ObjectWriter::new()
                .field("tools", catalog.mcp_tools(agent))
                .finish(),
        );
    } else if agent.tools.is_empty() {
        screen::say(format!(
            "The agent `{name}` has no {}tools.",
            if options.query.is_some() { "such " } else { "" }
        ));
    } else {
        let own = agent
            .tools
            .iter()
            .filter(|_| !agent.searches())
            .filter_map(|name| catalog.tools.get(name))
            .map(|tool| entry(tool));
        let built_in = |tool: &BuiltIn| {
            format!(
                "{STRONG}{}{STRONG:#}({})  {FAINT}built in{FAINT:#}\n{}",
                tool.name(),
                tool.argument(),
                indented(&tool.description(agent), 4)
            )
        };
        screen::say(
            own.chain(agent.built_ins.iter().map(built_in))
                .collect::<Vec<_>>()
                .join("\n\n"),
        );
    }
    exit(true)
}

/// Among all of the agent's tools, whoever its caller is.
async fn search(
    catalog: &interlock_contract::Catalog,
    agent: &str,
    query: &str,
    limit: usize,
) -> Result<Vec<String>, Failure> {
    let mut generation =
        Generation::new(catalog.with_each_tool(Tool::drop_rules), Default::default());
    generation.embedder = interlock_plugins::embedder(catalog, &environment)?;
    let found = generation
        .search(
            &Caller::anonymous(Caller::DEFAULT_TENANT, agent),
            query,
            limit,
        )
        .await;
    Ok(found.iter().map(|tool| tool.name.clone()).collect())
}

fn entry(tool: &Tool) -> String {
    let argument = |name| {
        format!(
            "{}{}",
            printable(name),
            if tool.input.requires(name) { "" } else { "?" }
        )
    };
    let arguments = tool
        .input
        .properties()
        .map(argument)
        .collect::<Vec<_>>()
        .join(", ");
    let style = if tool.is_write() { UNSURE } else { FAINT };
    let description = indented(&tool.model_description().replace("\n\n", "\n"), 4);
    format!(
        "{STRONG}{}{STRONG:#}({arguments})  {style}{}{style:#}\n{description}",
        tool.name,
        tool.effect.name()
    )
}
