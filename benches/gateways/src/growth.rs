//! Many tools, and many reloads.

use crate::gateway::{self, catalog, target};
use crate::load::{CONNECTIONS, Door, in_turn};
use crate::upstream::INPUT;
use crate::{heading, median, milliseconds};

pub async fn tools(upstream: u16) {
    let (mut gateways, mut facts) = (Vec::new(), Vec::new());
    for count in [10, 1000, 10_000] {
        let tool = |number| {
            let input = INPUT.replace("note", &format!("note_{number}"));
            format!(
                "  get_t{number}: {{ effect: read, description: Get thing {number}., input: {input}, checks: [{{ that: size(args.order) < {number}, else: Shorter. }}], run: {{ plugin: api, http: POST /echo }} }}\n"
            )
        };
        let (catalog, mut starts) = (
            catalog(upstream, &(4..count).map(tool).collect::<String>()),
            Vec::new(),
        );
        for _ in 0..5 {
            starts.push(milliseconds(gateway::serve(&catalog).await.start));
        }
        let gateway = gateway::serve(&catalog).await;
        facts.push(format!(
            "| {count} | {:.0} | {:.0}",
            median(starts),
            gateway.megabytes("VmRSS")
        ));
        gateways.push(gateway);
    }
    let targets: Vec<_> = gateways
        .iter()
        .map(|gateway| target("Interlock", Door::Mcp("echo"), &[gateway]))
        .collect();
    let figures = in_turn(&targets).await;
    heading(&["tools", "start, ms", "MB idle", "reads/s", "CPU a call, µs"]);
    facts.iter().zip(figures).for_each(|(facts, (loaded, _))| {
        println!(
            "{facts} | {:.0} | {:.0} |",
            loaded.rate, loaded.cpu_microseconds
        )
    });
}

/// Each reload replaces both plugins.
pub async fn reloads(upstream: u16) {
    let gateway = gateway::serve(&catalog(upstream, "")).await;
    let reads = target("Interlock", Door::Mcp("echo"), &[&gateway]);
    heading(&["reloads", "MB resident"]);
    for hundreds in 1..=5 {
        let reload = async {
            for number in 0..100 {
                let changed = catalog(upstream, "")
                    .replace("' } }", &format!("', headers: {{ X-N: n{number} }} }} }}"));
                gateway::reload(&gateway, &changed).await;
                tokio::time::sleep(std::time::Duration::from_millis(30)).await;
            }
        };
        tokio::join!(reload, reads.run(CONNECTIONS, 5.0));
        println!("| {} | {:.0} |", 100 * hundreds, gateway.megabytes("VmRSS"));
    }
}
