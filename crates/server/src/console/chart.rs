//! Calls by status over time, as stacked bars.

use interlock_engine::{CallView, Status};
use maud::{Markup, html};

use super::parts::{badge, time};

const BARS: usize = 40;
const HEIGHT: f64 = 100.0;

pub(super) fn of(calls: &[CallView]) -> Markup {
    let times = || calls.iter().map(|call| call.created_at);
    let first = times().min().unwrap_or_default();
    let last = times().max().unwrap_or_default();
    let mut bars = [[0_u32; Status::ALL.len()]; BARS];
    for call in calls {
        let bar = (call.created_at - first) as usize * BARS / (last - first + 1) as usize;
        bars[bar][call.status as usize] += 1;
    }
    let tallest = bars
        .iter()
        .map(|bar| bar.iter().sum())
        .max()
        .unwrap_or(1_u32);
    let height = |calls: u32| f64::from(calls) * HEIGHT / f64::from(tallest);
    let total = |status: Status| calls.iter().filter(|call| call.status == status).count();
    html! {
        figure.card {
            figcaption {
                span.faint { "The latest " (calls.len()) }
                @for status in Status::ALL.into_iter().filter(|status| total(*status) > 0) { span { (badge(status)) " " (total(status)) } }
            }
            svg viewBox={ "0 0 " (BARS * 10) " " (HEIGHT) } preserveAspectRatio="none" role="img" aria-label="Calls by status over time" {
                @for (place, bar) in bars.iter().enumerate() {
                    @for status in Status::ALL.into_iter().filter(|status| bar[*status as usize] > 0) {
                        @let (calls, top) = (bar[status as usize], height(bar[..=status as usize].iter().sum()));
                        rect class=(status.name()) x=(place * 10 + 1) y=(HEIGHT - top) width="8" height=(height(calls)) { title { (calls) " " (status.name()) } }
                    }
                }
            }
            div.axis.faint { (time(first)) span { "tallest bar: " (tallest) } (time(last)) }
        }
    }
}
