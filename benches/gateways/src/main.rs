//! What `scripts/bench` runs. Each part prints a table. Every reply is checked, and a wrong one ends the run.
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::print_stdout
)]

mod chart;
mod compare;
mod facts;
mod gateway;
mod growth;
mod large;
mod latency;
mod limits;
mod load;
mod neighbours;
mod peers;
#[path = "../../../tests/support/postgres.rs"]
mod postgres;
mod process;
mod upstream;
mod wire;

const PARTS: [&str; 12] = [
    "reads",
    "writes",
    "facts",
    "postgres",
    "latency",
    "neighbours",
    "guard",
    "tools",
    "reloads",
    "limits",
    "soak",
    "large",
];

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let asked: Vec<_> = std::env::args().skip(1).collect();
    let asked: Vec<_> = if asked.is_empty() {
        PARTS.into()
    } else {
        asked.iter().map(String::as_str).collect()
    };
    let upstream = upstream::start();
    for part in asked {
        println!("\n## {part}\n");
        match part {
            "reads" => compare::reads(upstream).await,
            "writes" => compare::writes(upstream).await,
            "facts" => facts::round_trips(upstream).await,
            "postgres" => compare::postgres(upstream).await,
            "latency" => latency::gateways(upstream).await,
            "neighbours" => neighbours::all(upstream).await,
            "other" => compare::other_build(upstream).await,
            "guard" => compare::guard(upstream).await,
            "tools" => growth::tools(upstream).await,
            "reloads" => growth::reloads(upstream).await,
            "soak" => large::soak(upstream).await,
            "large" => large::ten_million(upstream).await,
            "limits" => limits::all(upstream).await,
            _ if let Some(tool) = part.strip_prefix("profile:") => {
                compare::profile(upstream, tool.to_owned().leak()).await
            }
            _ => panic!("The parts are: {}.", PARTS.join(", ")),
        }
    }
}

fn heading(names: &[&str]) {
    println!("| {} |\n|{}", names.join(" | "), "---|".repeat(names.len()));
}

fn median<T: PartialOrd + Copy>(values: impl IntoIterator<Item = T>) -> T {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(|a, b| a.partial_cmp(b).unwrap());
    values[values.len() / 2]
}

fn milliseconds(time: std::time::Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}
