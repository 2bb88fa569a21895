//! `/console/budgets`: how much of each is used.

use axum::extract::State;
use interlock_contract::Scope;
use interlock_engine::BudgetUse;
use maud::{Markup, html};

use super::layout;
use super::parts::text;
use super::session::Session;
use crate::doors::Doors;
use crate::rejection::{Handled, Rejection};

const OWNERS_SHOWN: usize = 50;

pub(super) async fn show(session: Session, State(doors): State<Doors>) -> Handled {
    let engine = doors.engine();
    let mut uses = engine
        .budgets_in_use(session.operator.tenants.clone())
        .await
        .map_err(Rejection::store)?;
    keep_visible(&mut uses, &session);
    uses.sort_by_key(|one| std::cmp::Reverse(one.used));
    let generation = engine.generation();
    let budgets = &generation.catalog.budgets;
    let content = html! {
        h1 { "Budgets" }
        @if budgets.is_empty() { p.empty { "The catalog has no budgets." } }
        @for budget in budgets.values() {
            article.card {
                h2 { (budget.name) }
                p.faint { (budget.terms_in_words()) ". The fullest of those that the latest calls have spent come first." }
                dl {
                    @for one in uses.iter().filter(|one| one.budget.name == budget.name).take(OWNERS_SHOWN) {
                        dt { (text(&one.owner)) } dd { (bar(one)) }
                    }
                }
            }
        }
    };
    layout::page(&doors, &session, "/console/budgets", "Budgets", content).await
}

/// A sum over all tenants tells of the others.
pub(super) fn keep_visible(uses: &mut Vec<BudgetUse>, session: &Session) {
    uses.retain(|one| one.budget.scope != Scope::Global || session.operator.tenants.is_none());
}

pub(super) fn bar(one: &BudgetUse) -> Markup {
    let max = one.budget.max;
    html! {
        meter value=(one.used) max=(max) high=(0.8 * max.to_f64()) optimum="0" aria-label=(one.budget.name) {}
        span.small { (one.used) " of " (max) " used" }
    }
}
