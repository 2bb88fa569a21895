//! `interlock demo`: the same calls go to two shops, one behind the gateway and one behind a lenient
//! handler. Every answer and count on the screen is read from what really happened.

mod client;
mod lenient;
mod scenes;
mod stage;
mod waiting;
mod words;

use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;

use clap::Args;
use interlock_contract::Catalog;
use interlock_server::DoorRuntime;
use interlock_server::{Doors, Host, Listener, OperatorToken};
use interlock_support_desk::Shop;

use self::client::Client;
use self::stage::Stage;
use self::words::broken;
use crate::failure::{Failure, Outcome, exit};
use crate::lifetime::{self, Door, Signals};
use crate::options::Common;
use crate::screen;

const ANY_PORT: &str = "127.0.0.1:0";

#[derive(Args)]
pub struct Options {
    /// Keep the shop and its gateway running, and open the console with work waiting
    #[arg(long)]
    serve: bool,
    /// Where --serve listens
    #[arg(long, value_name = "ADDR", default_value = super::serve::DEFAULT_ADDRESS, requires = "serve")]
    listen: String,
}

pub async fn run(common: &Common, options: Options) -> Outcome {
    common.refuse_catalog("demo")?;
    interlock_web::use_no_proxy();
    let listener = Listener::bind(if options.serve {
        &options.listen
    } else {
        ANY_PORT
    })
    .await?;
    let gateway_url = format!("http://{}", listener.address());
    let folder = tempfile::Builder::new()
        .prefix("interlock-demo-")
        .tempdir()
        .map_err(broken)?;
    let (shop, shop_url) = open_shop(&folder.path().join("shop.db")).await?;
    let catalog = folder.path().join("interlock.yaml");
    // With the address written in, so that other commands can use the file as it is.
    std::fs::write(&catalog, interlock_support_desk::catalog_for(&shop_url)).map_err(broken)?;
    let runtime = Arc::new(DoorRuntime::open(Catalog::load(&catalog)?, |_| true, &|_| None).await?);

    let token = runtime.engine.new_secret();
    let host = Host {
        operator: Some(OperatorToken::new("operator", &token)),
        ..Host::default()
    };
    if options.serve {
        waiting::leave_work(&runtime.engine, &shop)
            .await
            .map_err(broken)?;
        let console = format!("{gateway_url}/console#token={token}");
        screen::say(invitation(&console, &gateway_url, &shop_url, &catalog));
        open_browser(&console);
        return lifetime::serve(&runtime, host, Door::Http(listener), Signals::catch()).await;
    }
    runtime.start_serving().await;
    let doors = Doors::new(runtime.clone(), host);
    tokio::spawn(listener.serve(doors.front(), std::future::pending()));
    let mut stage = Stage::new(
        Client::new(&gateway_url, Some(&token))?,
        shop,
        open_shop(&folder.path().join("lenient.db")).await?,
    )?;
    scenes::play(&mut stage).await?;
    stage.show(common.json)?;
    runtime.close().await;
    exit(true)
}

async fn open_shop(database: &Path) -> Result<(Shop, String), Failure> {
    let shop = Shop::open(database).map_err(broken)?;
    let url = shop.listen(ANY_PORT).await.map_err(broken)?;
    Ok((shop, url))
}

/// Only for a person at a terminal. The link is printed in any case.
fn open_browser(url: &str) {
    let has_screen = !cfg!(target_os = "linux")
        || ["DISPLAY", "WAYLAND_DISPLAY"]
            .iter()
            .any(|name| std::env::var_os(name).is_some());
    if std::io::IsTerminal::is_terminal(&std::io::stdout()) && has_screen {
        let opener = if cfg!(target_os = "macos") {
            "open"
        } else if cfg!(windows) {
            "explorer"
        } else {
            "xdg-open"
        };
        tokio::process::Command::new(opener)
            .arg(url)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .ok();
    }
}

fn invitation(console: &str, gateway: &str, shop: &str, catalog: &Path) -> String {
    format!(
        r#"The support desk is open until you press Ctrl-C.

  Console     {console}
  MCP         {gateway}/mcp
  Its tools   curl {gateway}/v1/agents/support/tools
  A call      curl {gateway}/v1/agents/support/calls -d '{{"run": "1", "tool": "lookup_order", "arguments": {{"order_id": "A1002"}}}}'
  The ledger  interlock -c {catalog:?} calls list
  The truth   curl {shop}/refunds
"#
    )
}
