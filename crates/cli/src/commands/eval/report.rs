//! The measures of one catalog, or of two side by side.

use std::collections::BTreeMap;

use interlock_json::{ObjectWriter, Raw, RawJson, WriteJson};

use super::estimate::{Estimate, mean};
use super::score::{MEASURES, Measure, Score};
use crate::screen::{self, FAINT, cell, count, headings, plain};

/// In the order of [`MEASURES`].
type Estimates = Vec<Option<Estimate>>;

/// Each has the scores of each case.
pub fn show(new: &[Vec<Score>], old: Option<&[Vec<Score>]>, is_json: bool) {
    let mut columns = vec![estimates(new)];
    if let Some(old) = old {
        let of_old = estimates(old);
        let differences = columns[0]
            .iter()
            .zip(&of_old)
            .map(|(new, old)| Some((*new)?.minus((*old)?)));
        let differences = differences.collect();
        columns.extend([of_old, differences]);
    }
    if is_json {
        let against = old.map(|old| json(old, &columns[1]));
        let difference = columns.get(2).map(|differences| measures_json(differences));
        return screen::emit(
            &json(new, &columns[0])
                .optional("against", against)
                .optional("difference", difference)
                .finish(),
        );
    }
    let titles = ["", "THIS CATALOG", "THE OTHER", "DIFFERENCE"];
    let rows = MEASURES.iter().enumerate().map(|(place, measure)| {
        let values = columns
            .iter()
            .map(|column| plain(in_words(column[place], measure)));
        [cell(measure.label, FAINT)]
            .into_iter()
            .chain(values)
            .collect()
    });
    screen::table(
        [headings(&titles[..=columns.len()])]
            .into_iter()
            .chain(rows),
    );
    screen::say(format!(
        "\n{} of {}, with 95% intervals over the cases.",
        count(runs(new), "run"),
        count(new.len(), "case")
    ));
    show_mistakes("Mistaken first tools", new);
    show_mistakes(
        "Mistaken first tools, with the other catalog",
        old.unwrap_or_default(),
    );
}

fn runs(cases: &[Vec<Score>]) -> usize {
    cases.iter().map(Vec::len).sum()
}

fn estimates(cases: &[Vec<Score>]) -> Estimates {
    let estimate = |(place, measure): (usize, &Measure)| {
        let of_case = |scores: &Vec<Score>| {
            mean(&Vec::from_iter(
                scores.iter().filter_map(|score| score.values[place]),
            ))
        };
        let means = Vec::from_iter(cases.iter().filter_map(of_case));
        if measure.is_share {
            Estimate::of_shares(&means)
        } else {
            Estimate::of_numbers(&means)
        }
    };
    MEASURES.iter().enumerate().map(estimate).collect()
}

/// The most frequent first.
fn mistakes(cases: &[Vec<Score>]) -> Vec<(&(String, String), usize)> {
    let mut counts = BTreeMap::new();
    for mistake in cases.iter().flatten().flat_map(|score| &score.mistake) {
        *counts.entry(mistake).or_insert(0) += 1;
    }
    let mut mistakes = Vec::from_iter(counts);
    mistakes.sort_by_key(|(_, runs)| std::cmp::Reverse(*runs));
    mistakes
}

fn show_mistakes(title: &str, cases: &[Vec<Score>]) {
    let mistakes = mistakes(cases);
    if !mistakes.is_empty() {
        screen::say(format!("\n{title}:"));
        let rows = mistakes.iter().map(|((right, called), runs)| {
            vec![plain(runs.to_string()), plain(right), plain(called)]
        });
        screen::table(
            [headings(&["RUNS", "RIGHT", "CALLED"])]
                .into_iter()
                .chain(rows),
        );
    }
}

fn in_words(estimate: Option<Estimate>, measure: &Measure) -> String {
    let number = |value: f64| {
        if measure.is_share {
            format!("{:.0}%", value * 100.0)
        } else {
            format!("{value:.1}")
        }
    };
    match estimate {
        Some(Estimate {
            mean,
            interval: Some((low, high)),
            ..
        }) => format!("{} ({} to {})", number(mean), number(low), number(high)),
        Some(Estimate { mean, .. }) => number(mean),
        None => "not measured".into(),
    }
}

fn json(cases: &[Vec<Score>], estimates: &[Option<Estimate>]) -> ObjectWriter {
    let mistake = |((right, called), runs): (&(String, String), usize)| {
        ObjectWriter::new()
            .field("right", right)
            .field("called", called)
            .field("runs", runs)
    };
    ObjectWriter::new()
        .field("cases", cases.len())
        .field("runs", runs(cases))
        .field("measures", measures_json(estimates))
        .field(
            "mistakes",
            Vec::from_iter(mistakes(cases).into_iter().map(mistake)),
        )
}

fn measures_json(estimates: &[Option<Estimate>]) -> ObjectWriter {
    let number =
        |value: f64| -> Option<RawJson> { Some(Raw::new(&format!("{value:.4}")).ok()?.to_raw()) };
    let one = |estimate: Estimate| {
        ObjectWriter::new()
            .field("mean", number(estimate.mean))
            .field("low", estimate.interval.and_then(|(low, _)| number(low)))
            .field("high", estimate.interval.and_then(|(_, high)| number(high)))
            .field("cases", estimate.cases)
    };
    ObjectWriter::new().fields(
        MEASURES
            .iter()
            .zip(estimates)
            .map(|(measure, estimate)| (measure.key, estimate.map(one))),
    )
}
