//! Connections that each send their next call when the last is answered.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use futures_util::future::join_all;

use crate::process::Process;
use crate::wire::{Wire, request};
use crate::{median, milliseconds};

pub const CONNECTIONS: usize = 32;
const CALLS_IN_A_RUN: usize = 10;

/// How a call is asked for.
#[derive(Clone, Copy)]
pub enum Door {
    Mcp(&'static str),
    Calls(&'static str),
    Restate,
}

pub struct Target<'a> {
    pub name: &'static str,
    pub door: Door,
    /// The connections are spread over them.
    pub ports: Vec<u16>,
    pub processes: Vec<&'a Process>,
    /// What each reply must hold, beside its call's own order.
    pub proof: &'static str,
}

#[derive(Clone, Copy)]
pub struct Figures {
    pub calls: usize,
    pub rate: f64,
    pub p50: f64,
    pub p99: f64,
    pub cpu_microseconds: f64,
}

/// It starts anywhere, since the large ledger outlives a run.
static ORDERS: LazyLock<AtomicU64> = LazyLock::new(|| fastrand::u64(..1 << 47).into());

fn new_order() -> String {
    format!("A{:012x}", ORDERS.fetch_add(1, Ordering::Relaxed))
}

impl Door {
    /// A tool whose name says that it is checked is called as an agent would: with a key, in `run`.
    fn request(self, order: &str, run: &str) -> String {
        let as_agent = match self {
            Door::Mcp(tool) | Door::Calls(tool) if tool.contains("checked") => {
                format!("Authorization: Bearer agent\r\nInterlock-Run: {run}\r\n")
            }
            _ => String::new(),
        };
        let is_write =
            matches!(self, Door::Mcp(tool) | Door::Calls(tool) if tool.starts_with("pay"));
        let key = if is_write {
            format!(r#","key":"k{order}""#)
        } else {
            String::new()
        };
        let arguments = format!(
            r#"{{"order":"{order}","cents":12500,"note":"The parcel came with a dent in one corner"{key}}}"#
        );
        match self {
            Door::Mcp(tool) => {
                let meta = r#"{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}"#;
                let headers = format!(
                    "Accept: application/json, text/event-stream\r\nMCP-Protocol-Version: 2026-07-28\r\nMcp-Method: tools/call\r\nMcp-Name: {tool}\r\n{as_agent}"
                );
                request(
                    "POST /mcp",
                    &headers,
                    &format!(
                        r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{{"name":"{tool}","arguments":{arguments},"_meta":{meta}}}}}"#
                    ),
                )
            }
            Door::Calls(tool) => request(
                "POST /v1/agents/default/calls",
                &as_agent,
                &format!(r#"{{"tool":"{tool}","arguments":{arguments}}}"#),
            ),
            Door::Restate => request(
                "POST /shop/pay",
                &format!("Idempotency-Key: k{order}\r\n"),
                &arguments,
            ),
        }
    }
}

impl Target<'_> {
    pub async fn run(&self, connections: usize, seconds: f64) -> Figures {
        let cpu = || {
            self.processes
                .iter()
                .map(|process| process.cpu())
                .sum::<Duration>()
        };
        let (started, cpu_before) = (Instant::now(), cpu());
        let connection = async |number: usize| {
            let (mut wire, mut times) = (
                Wire::to(self.ports[number % self.ports.len()]).await,
                Vec::new(),
            );
            let mut run = String::new();
            while started.elapsed().as_secs_f64() < seconds {
                let order = new_order();
                if times.len().is_multiple_of(CALLS_IN_A_RUN) {
                    run = format!("{:016x}", fastrand::u64(..));
                }
                let (request, sent) = (self.door.request(&order, &run), Instant::now());
                let reply = wire.ask(&request).await.unwrap();
                times.push(milliseconds(sent.elapsed()));
                assert!(
                    reply.contains(&order) && reply.contains(self.proof),
                    "{}: {reply}",
                    self.name
                );
            }
            times
        };
        let mut times = join_all((0..connections).map(connection)).await.concat();
        let (calls, rate) = (
            times.len(),
            times.len() as f64 / started.elapsed().as_secs_f64(),
        );
        // What was put off until after the answers is part of their cost, and must not fall on the next target.
        tokio::time::sleep(Duration::from_secs_f64(seconds / 10.0).min(Duration::from_millis(300)))
            .await;
        times.sort_by(f64::total_cmp);
        let cpu_microseconds = (cpu() - cpu_before).as_secs_f64() * 1e6 / calls as f64;
        Figures {
            calls,
            rate,
            p50: times[calls / 2],
            p99: times[calls * 99 / 100],
            cpu_microseconds,
        }
    }
}

/// For each target, its figures under full load, and on one connection. The targets take many short turns, so that the
/// machine's drift falls on all of them. A rate and its CPU are means, since a median would leave out rare work.
pub async fn in_turn(targets: &[Target<'_>]) -> Vec<(Figures, Figures)> {
    let rounds = std::env::var("ROUNDS").map_or(20, |rounds| rounds.parse().unwrap());
    let mut figures = vec![(Vec::new(), Vec::new()); targets.len()];
    for target in targets {
        target.run(CONNECTIONS, 1.5).await;
    }
    for _ in 0..rounds {
        for (target, (loaded, alone)) in targets.iter().zip(&mut figures) {
            loaded.push(target.run(CONNECTIONS, 1.0).await);
            alone.push(target.run(1, 0.2).await);
        }
    }
    figures
        .iter()
        .map(|(loaded, alone)| (Figures::of_all(loaded), Figures::of_all(alone)))
        .collect()
}

impl Figures {
    pub fn of_all(rounds: &[Figures]) -> Figures {
        let mean = |figure: fn(&Figures) -> f64| {
            rounds.iter().map(figure).sum::<f64>() / rounds.len() as f64
        };
        Figures {
            calls: rounds.iter().map(|round| round.calls).sum(),
            rate: mean(|round| round.rate),
            p50: median(rounds.iter().map(|round| round.p50)),
            p99: median(rounds.iter().map(|round| round.p99)),
            cpu_microseconds: mean(|round| round.cpu_microseconds),
        }
    }
}
