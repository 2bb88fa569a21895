//! Runs the shop alone: `cargo run --example shop [ADDRESS [DATABASE]]`.
#![allow(clippy::print_stderr)]

use interlock_support_desk::Shop;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let address = arguments.next().unwrap_or_else(|| "127.0.0.1:7701".into());
    let database = arguments.next().unwrap_or_else(|| "shop.db".into());
    let url = Shop::open(database.as_ref())?.listen(&address).await?;
    eprintln!(
        "The shop is at {url}, with its data in {database}. {url}/refunds shows what it has paid."
    );
    Ok(tokio::signal::ctrl_c().await?)
}
