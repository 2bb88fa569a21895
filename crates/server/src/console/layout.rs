//! What every page has around it.

use axum::response::{Html, IntoResponse, Response};
use interlock_engine::Pause;
use maud::{DOCTYPE, Markup, html};

use super::parts::text;
use super::session::Session;
use crate::admin::pauses;
use crate::doors::Doors;
use crate::rejection::Handled;

const TABS: [(&str, &str); 6] = [
    ("Needs you", "/console"),
    ("Calls", "/console/calls"),
    ("Pauses", "/console/pauses"),
    ("Budgets", "/console/budgets"),
    ("Observed", "/console/observed"),
    ("Catalog", "/console/catalog"),
];

pub(super) fn document(title: &str, header: Markup, content: Markup) -> Response {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · Interlock" }
                link rel="icon" href="/console/icon.svg";
                link rel="stylesheet" href="/console/style.css";
                script type="module" src="/console/live.js" {}
            }
            body {
                a.skip href="#content" { "Skip to the content" }
                header {
                    div.bar {
                        a.brand href="/console" { img src="/console/icon.svg" alt=""; "Interlock" }
                        (header)
                    }
                }
                main #content { (content) }
            }
        }
    };
    Html(page.into_string()).into_response()
}

/// `tab` is the path of the tab that the page is under.
pub(super) async fn page(
    doors: &Doors,
    session: &Session,
    tab: &str,
    title: &str,
    content: Markup,
) -> Handled {
    let pauses = pauses::seen_by(&session.operator, doors).await?;
    let header = html! {
        nav aria-label="Pages" {
            @for (name, path) in TABS {
                a href=(path) aria-current=[(path == tab).then_some("page")] { (name) }
            }
        }
        form.who method="post" action="/console/sign-out" {
            span { (text(&session.operator.person.name)) }
            button.quiet { "Sign out" }
        }
    };
    let content = html! {
        div #paused data-live { (pause_notice(&pauses)) }
        (content)
    };
    Ok(document(title, header, content))
}

fn pause_notice(pauses: &[Pause]) -> Markup {
    html! {
        @if let Some(newest) = pauses.first() {
            p.banner.unknown {
                a href="/console/pauses" { "Paused" } ": " (text(&newest.scope.in_words()))
                @if pauses.len() > 1 { ", and " (pauses.len() - 1) " more" }
                "."
            }
        }
    }
}

pub(super) fn error(detail: &str) -> Response {
    let content = html! {
        div.card.narrow {
            h1 { "That did not work" }
            p #trouble role="alert" { (text(detail)) }
            p { a href="/console" { "Back to what needs you" } }
        }
    };
    document("That did not work", html! {}, content)
}
