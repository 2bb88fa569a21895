//! What every page has around it.

use axum::response::{Html, IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};

use crate::rejection::Rejection;

const TABS: [(&str, &str); 3] = [
    ("Needs you", "/console"),
    ("Calls", "/console/calls"),
    ("Catalog", "/console/catalog"),
];

fn document(title: &str, header: Markup, content: Markup) -> Response {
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
                header { div.bar { a.brand href="/console" { img src="/console/icon.svg" alt=""; "Interlock" } (header) } }
                main #content { (content) }
            }
        }
    };
    Html(page.into_string()).into_response()
}

/// `tab` is the path of the tab that the page is under.
pub(super) fn page(operator: &str, tab: &str, title: &str, content: Markup) -> Response {
    let header = html! {
        nav aria-label="Pages" {
            @for (name, path) in TABS { a href=(path) aria-current=[(path == tab).then_some("page")] { (name) } }
        }
        form.who method="post" action="/console/sign-out" { span { (operator) } button.quiet { "Sign out" } }
    };
    document(title, header, content)
}

pub(super) fn sign_in(wanted: &str, was_wrong: bool) -> Response {
    let form = html! {
        form.card.narrow #sign-in method="post" action="/console/sign-in" {
            h1 { "Sign in" }
            @if was_wrong { p.banner.failed role="alert" { "That is no operator's token." } }
            input type="hidden" name="wanted" value=(wanted);
            label { "Operator's token" input type="password" name="token" autocomplete="current-password" required autofocus; }
            button.primary { "Sign in" }
            p.faint { "Use your key from the catalog's " code { "auth.operators" } ". If it has none, the gateway logs at its start where the token is." }
        }
    };
    document("Sign in", html! {}, form)
}

pub(super) fn error(rejection: &Rejection) -> Response {
    let content = html! {
        div.card.narrow {
            h1 { "That did not work" }
            p role="alert" { (interlock_json::printable(&rejection.detail)) }
            p { a href="/console" { "Back to what needs you" } }
        }
    };
    document("That did not work", html! {}, content)
}
