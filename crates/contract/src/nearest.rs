//! "Did you mean" for names.

/// The known names that `name` could be a slip for, likeliest first.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    // Comparing is quadratic, and nothing this long is a slip for a name.
    if name.len() > 256 {
        return Vec::new();
    }
    let name = name.to_lowercase();
    let score = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        let spelling = strsim::normalized_damerau_levenshtein(&name, &candidate);
        let shorter = name.len().min(candidate.len());
        let contained = shorter >= 3 && (name.contains(&candidate) || candidate.contains(&name));
        if contained {
            spelling.max(0.55)
        } else {
            spelling
        }
    };
    let mut scored: Vec<_> = known
        .into_iter()
        .map(|known| (score(known), known))
        .filter(|(score, _)| *score >= 0.5)
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().take(3).map(|(_, known)| known).collect()
}
