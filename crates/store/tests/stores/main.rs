//! One suite for every store, and what only a file or a server can get wrong.

#![allow(clippy::unwrap_used, clippy::expect_used)]

mod calls;
mod file;
mod names;
#[cfg(all(unix, feature = "postgres"))]
#[path = "../../../../tests/support/postgres.rs"]
mod postgres;
mod runs;
#[cfg(all(unix, feature = "postgres"))]
mod server;
mod sums;
mod support;

macro_rules! on_every_store {
    ($($module:ident::$test:ident,)*) => {$(
        mod $test {
            use crate::support::Fixture;

            #[tokio::test(flavor = "multi_thread")]
            async fn in_memory() {
                crate::$module::$test(Fixture::in_memory()).await;
            }

            #[tokio::test(flavor = "multi_thread")]
            async fn on_sqlite() {
                crate::$module::$test(Fixture::on_sqlite()).await;
            }

            #[cfg(all(unix, feature = "postgres"))]
            #[tokio::test(flavor = "multi_thread")]
            async fn on_postgres() {
                crate::$module::$test(Fixture::on_postgres().await).await;
            }
        }
    )*};
}

on_every_store! {
    calls::a_call_comes_back_whole_by_its_name,
    calls::of_racing_admissions_one_wins,
    calls::a_stale_version_conflicts_and_writes_nothing,
    calls::a_story_is_only_added_to,
    calls::lists_filter_and_page_newest_first,
    calls::tenants_take_turns_at_what_is_due,
    calls::pruning_spares_the_young_and_the_unsettled,
    calls::contracts_are_kept_by_digest,
    runs::a_series_gives_its_newest_run,
    runs::a_change_that_rules_have_not_seen_is_a_conflict,
    runs::a_budget_is_counted_by_the_store,
    runs::a_limit_is_a_sliding_window,
    sums::a_sum_is_exact_and_slides,
}
