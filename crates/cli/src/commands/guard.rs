//! `interlock guard`.

use clap::Args;
use interlock_contract::OnCut;
use interlock_runtime::DRAIN;
use interlock_server::{Listener, guard_alone};
use interlock_web::Origin;
use tokio_util::sync::CancellationToken;

use super::serve::DEFAULT_ADDRESS;
use crate::failure::{Failure, Outcome, exit};
use crate::lifetime::Signals;
use crate::options::Common;

#[derive(Args)]
pub struct Options {
    /// The base URL that your client uses now, such as https://api.openai.com/v1
    url: String,
    /// The address to give your client in its place
    #[arg(long, value_name = "ADDR", default_value = DEFAULT_ADDRESS)]
    listen: String,
    /// After a cut turn: withhold its calls, give an error, or retry by asking the model again
    #[arg(long, value_name = "WHAT", default_value = "withhold", value_parser = on_cut)]
    on_cut: OnCut,
}

fn on_cut(text: &str) -> Result<OnCut, &'static str> {
    let found = OnCut::NAMES.into_iter().find(|(name, _)| *name == text);
    found
        .map(|(_, on_cut)| on_cut)
        .ok_or("write withhold, error or retry")
}

pub async fn run(common: &Common, options: Options) -> Outcome {
    common.refuse_catalog("guard")?;
    let origin = Origin::new(options.url.trim(), Default::default()).map_err(|why| {
        Failure::new(format!(
            "The model's URL cannot be used: {why}. Write one such as https://api.openai.com/v1."
        ))
    })?;
    let (listener, mut signals, stop) = (
        Listener::bind(&options.listen).await?,
        Signals::catch(),
        CancellationToken::new(),
    );
    tracing::info!(
        "use this as your client's base URL; listening on http://{}",
        listener.address()
    );
    let forced_stop = async {
        signals.next().await;
        stop.cancel();
        tokio::time::timeout(DRAIN, signals.next()).await.ok();
    };
    tokio::select! {
        () = listener.serve(guard_alone(origin, options.on_cut), stop.cancelled()) => {}
        () = forced_stop => {}
    }
    exit(true)
}
