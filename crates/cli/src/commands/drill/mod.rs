//! `interlock drill`: a write's claims, tested on a real backend.

mod claim;
mod rig;
mod trial;

use clap::Args;
use interlock_contract::{Catalog, Tool, nearest};
use interlock_engine::Caller;
use interlock_json::{ObjectWriter, WriteJson, printable};

use self::claim::{Claim, Finding, Verdict};
use self::rig::Rig;
use crate::failure::{Failure, Outcome, exit};
use crate::options::{Common, Who, agent_of};
use crate::screen::{self, BAD, GOOD, UNSURE, cell, plain};

#[derive(Args)]
pub struct Options {
    /// The write to test
    tool: String,
    /// Really send. Without it, the drill only says what it would send, and where
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    who: Who,
}

pub async fn run(common: &Common, options: Options) -> Outcome {
    let catalog = common.load()?;
    let tool = find_write(&catalog, &options.tool)?;
    let mut rig = Rig::new(&catalog, tool, caller(&catalog, tool, &options.who)?).await?;
    let claims = Claim::all_of(tool);
    let plan = rig.plan();
    let say = |line: &str| match common.json {
        true => screen::complain(printable(line)),
        false => screen::say(printable(line)),
    };
    let untried = |why: &str| claims.iter().map(|claim| claim.untried(why)).collect();
    let mut left_behind = None;
    let findings: Vec<Finding> = if claims.is_empty() {
        say(
            "The contract claims nothing that a drill can test: it has no `forward`, `idempotent`, `reconcile` or `rollback`.",
        );
        Vec::new()
    } else if tool.description.examples.is_empty() {
        untried("Its description has no `examples` to send. Add one.")
    } else {
        plan.iter().for_each(|line| say(line));
        if options.yes {
            match trial::run(&mut rig).await {
                Ok(tried) => {
                    left_behind = tried.left_behind;
                    tried.findings
                }
                Err(why) => untried(&why),
            }
        } else {
            untried("Nothing was sent. If that is a staging backend, add --yes.")
        }
    };
    rig.close().await;
    if common.json {
        let claims = Vec::from_iter(findings.iter().map(|finding| finding.to_json(&tool.name)));
        let report = ObjectWriter::new()
            .field("claims", claims)
            .field("plan", &plan);
        screen::emit(&report.optional("left_behind", left_behind).to_raw());
    } else {
        show(&findings, left_behind);
    }
    exit(
        findings
            .iter()
            .all(|finding| finding.verdict != Verdict::Broken),
    )
}

fn find_write<'a>(catalog: &'a Catalog, name: &str) -> Result<&'a Tool, Failure> {
    let writes = catalog
        .tools
        .values()
        .filter(|tool| tool.is_write())
        .map(|tool| tool.name.as_str());
    match catalog.tools.get(catalog.name_of(name)) {
        Some(tool) if tool.is_write() => Ok(tool),
        Some(_) => Err(Failure::new(format!(
            "`{name}` is a read, and has no effect to test. Name a write."
        ))),
        None => {
            let similar = nearest(name, writes)
                .first()
                .map(|tool| format!(" Did you mean `{tool}`?"));
            Err(Failure::new(format!(
                "There is no tool `{name}`.{}",
                similar.unwrap_or_default()
            )))
        }
    }
}

/// Unless one is named, the agent is the first that has the tool.
fn caller(catalog: &Catalog, tool: &Tool, who: &Who) -> Result<Caller, Failure> {
    let owners = catalog
        .agents
        .iter()
        .filter(|(_, agent)| agent.tools.contains(&tool.name));
    let usual = owners
        .chain(&catalog.agents)
        .next()
        .map(|(name, _)| name.as_str());
    let agent = agent_of(catalog, who.agent.as_deref().or(usual))?;
    Ok(Caller::anonymous(
        who.tenant.as_deref().unwrap_or(Caller::DEFAULT_TENANT),
        agent,
    ))
}

fn show(findings: &[Finding], left_behind: Option<String>) {
    screen::say("");
    screen::table(findings.iter().map(|finding| {
        let style = match finding.verdict {
            Verdict::Held => GOOD,
            Verdict::Broken => BAD,
            Verdict::Untried => UNSURE,
        };
        vec![
            cell(finding.verdict.name(), style),
            plain(finding.claim.name()),
            plain(&finding.evidence),
        ]
    }));
    if let Some(left) = left_behind {
        screen::warn(left);
    }
}
