//! A write that waits for its connection goes by the pauses of the moment at which it leaves.

use interlock_ledger::PauseScope;

use crate::bench::{Bench, Step, operator, pass, write};

#[tokio::test(start_paused = true)]
async fn a_send_that_waits_is_stopped_only_by_a_pause_that_is_made_meanwhile() {
    let bench = Bench::new(&write("pay", "timeout: 10s")).await;
    let other = bench.another_node().await;
    bench
        .backend
        .script("pay", vec![Step::WaitsForSlot("3s"); 3]);

    for arguments in [r#"{"n":1}"#, r#"{"n":2}"#] {
        assert_eq!(bench.verdict("pay", arguments).await, "succeeded");
        // With no send under way, nothing is renewed.
        pass("5s").await;
    }

    let pausing = async {
        pass("2s").await;
        let everything = PauseScope::default();
        other.engine.pause(everything, operator()).await.unwrap();
    };
    let (answer, ()) = tokio::join!(bench.call("pay", r#"{"n":3}"#), pausing);
    assert_eq!(answer.error.unwrap().code, "paused");
    assert_eq!(bench.backend.sends("pay"), 2);
}
