//! Text as the terms that a search compares.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};

/// A word's start is a term too, which joins what the stemmer leaves apart: "finance" and "financial".
const START_LETTERS: usize = 5;

/// The grammar and the courtesies of a request, which say nothing about the tool that it needs.
static STOP_WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    "a about after again all also am an and any anything are as assist assistance at be because been before being both \
    but by can could d did do does doing don each either else for from give going had has have having he hello help her \
    here hey hi him his how i if in interested into is it its just kindly know let like ll looking m may me might mine \
    more most much must my myself need needs no nor not now of ok okay on one only or other our ours please possible \
    provide re really s shall she should so some something such t tell than thank thanks that the their them then there \
    these they this those through to too trying us ve very want wanted wants was we were what when where whether which \
    while who whom why will wish with wondering would you your yours"
        .split_ascii_whitespace()
        .collect()
});

/// Remembers each word's terms, since a catalog repeats its words.
#[derive(Default)]
pub struct Terms(HashMap<String, Vec<String>>);

impl Terms {
    /// Gives `visit` the terms of `text` in order, with repeats and without stop words.
    pub fn each(&mut self, text: &str, mut visit: impl FnMut(&str)) {
        for word in text
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
        {
            if !self.0.contains_key(word) {
                self.0.insert(word.into(), of_word(word));
            }
            self.0
                .get(word)
                .into_iter()
                .flatten()
                .for_each(|term| visit(term));
        }
    }
}

/// The words of a name, in lower case.
pub fn words_of(name: &str) -> Vec<String> {
    let words = name
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty());
    words
        .flat_map(|word| split_camel_case(&word.chars().collect::<Vec<_>>()))
        .collect()
}

fn of_word(word: &str) -> Vec<String> {
    let letters: Vec<_> = word.chars().collect();
    // These scripts have no spaces, so every pair of characters may be a word.
    if letters.len() > 2
        && letters
            .iter()
            .any(|c| matches!(c, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}'))
    {
        return letters
            .windows(2)
            .map(|pair| pair.iter().collect::<String>().to_lowercase())
            .collect();
    }
    let mut parts = split_camel_case(&letters);
    // "GitHub" must meet "github" too.
    parts.extend((parts.len() > 1).then(|| word.to_lowercase()));
    let stemmer = Stemmer::create(Algorithm::English);
    let mut terms = Vec::new();
    for part in parts
        .iter()
        .filter(|part| !STOP_WORDS.contains(part.as_str()))
    {
        let stem = stemmer.stem(part);
        terms.push(format!("{stem:.START_LETTERS$}*"));
        terms.push(stem.into());
    }
    terms
}

/// `getHTTPStatus2` is `get`, `http`, `status` and `2`.
fn split_camel_case(letters: &[char]) -> Vec<String> {
    let mut parts = vec![String::new()];
    for (at, letter) in letters.iter().enumerate() {
        let goes_on_lower =
            letters.get(at + 1).is_some_and(|next| next.is_lowercase()) && letters.len() > at + 2;
        let begins = at > 0
            && (letter.is_numeric() != letters[at - 1].is_numeric()
                || (letter.is_uppercase() && (letters[at - 1].is_lowercase() || goes_on_lower)));
        parts.extend(begins.then(String::new));
        parts
            .last_mut()
            .into_iter()
            .for_each(|part| part.extend(letter.to_lowercase()));
    }
    parts
}
