//! Several gateways on one PostgreSQL that is far away.

use std::io::{Read, Result, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc::sync_channel;
use std::thread::{sleep, spawn};
use std::time::{Duration, Instant};

use crate::gateway::{self, catalog, target};
use crate::load::Door;
use crate::postgres::Postgres;
use crate::{heading, median};

const ROUND_TRIP: Duration = Duration::from_millis(10);
const CLIENTS_EACH: [usize; 2] = [4, 32];
/// Every write counts under one limit, which is never reached.
const LIMITED: &str = "  pay_limited: { <<: *write, rate_limit: { calls: 100000, per: 1s, scope: global }, run: { plugin: api, http: POST /echo } }";

pub async fn gateways(upstream: u16) {
    let database = Postgres::start();
    let url = database.url_at(slow_link_to(database.port));
    let catalog = catalog(upstream, &format!("{LIMITED}\nstore: {url}"));
    let mut gateways = Vec::new();
    for _ in 0..8 {
        gateways.push(gateway::serve(&catalog).await);
    }
    let gateways = Vec::from_iter(&gateways);

    heading(&[
        "writes/s",
        "clients a gateway",
        "1 gateway",
        "4",
        "8",
        "4 over 1",
        "p50 alone, ms",
    ]);
    for (name, tool) in [("no limit", "pay_api"), ("one rate limit", "pay_limited")] {
        let on = |count: usize| target(name, Door::Calls(tool), &gateways[..count]);
        // It opens every connection.
        on(8).run(64, 1.5).await;
        let alone = on(1).run(1, 2.0).await.p50;
        for clients in CLIENTS_EACH {
            let mut rates = [Vec::new(), Vec::new(), Vec::new()];
            for _ in 0..3 {
                for (count, rates) in [1, 4, 8].into_iter().zip(&mut rates) {
                    rates.push(on(count).run(count * clients, 2.0).await.rate);
                }
            }
            let [one, four, eight] = rates.map(median);
            let gain = four / one;
            println!(
                "| {name} | {clients} | {one:.0} | {four:.0} | {eight:.0} | {gain:.2} | {alone:.1} |"
            );
        }
    }
}

/// Gives the link's port.
fn slow_link_to(port: u16) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let own_port = listener.local_addr().unwrap().port();
    spawn(move || {
        for client in listener.incoming().flatten() {
            if let Ok(server) = TcpStream::connect(("127.0.0.1", port)) {
                delay(&client, &server).unwrap();
                delay(&server, &client).unwrap();
            }
        }
    });
    own_port
}

/// Passes bytes on after half a round trip. As on a long wire, none waits for those before it.
fn delay(from: &TcpStream, to: &TcpStream) -> Result<()> {
    let mut from = from.try_clone()?;
    let mut to = to.try_clone()?;
    to.set_nodelay(true)?;
    let (departures, arrivals) = sync_channel::<(Instant, Vec<u8>)>(1024);
    spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let due = Instant::now() + ROUND_TRIP / 2;
            departures.send((due, buffer[..length].into())).ok();
        }
    });
    spawn(move || {
        for (due, bytes) in arrivals {
            sleep(due.saturating_duration_since(Instant::now()));
            to.write_all(&bytes).ok();
        }
        to.shutdown(Shutdown::Both)
    });
    Ok(())
}
