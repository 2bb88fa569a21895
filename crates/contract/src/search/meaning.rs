//! Search by meaning, and how its ranks are fused with those of words.

/// What Bruch, Gai and Ingber found to hold over data sets, in "An Analysis of Fusion Functions for
/// Hybrid Retrieval".
const WEIGHT_OF_MEANING: f32 = 0.8;

/// The cosine of each of `vectors` with the query's.
pub fn closeness(query: &[f32], vectors: &[Vec<f32>]) -> Vec<f32> {
    let dot = |one: &[f32], other: &[f32]| one.iter().zip(other).map(|(a, b)| a * b).sum::<f32>();
    let query_squared = dot(query, query);
    let cosine = |vector: &Vec<f32>| {
        let lengths = (query_squared * dot(vector, vector)).sqrt();
        if lengths > 0.0 {
            dot(query, vector) / lengths
        } else {
            0.0
        }
    };
    vectors.iter().map(cosine).collect()
}

/// One score for each tool. Before they are weighed, words and meaning each give their best tool 1,
/// and their worst 0.
pub(super) fn fuse(by_words: &[f32], by_meaning: &[f32]) -> Vec<f32> {
    let mut fused = vec![0.0; by_words.len()];
    for (scores, weight) in [
        (by_words, 1.0 - WEIGHT_OF_MEANING),
        (by_meaning, WEIGHT_OF_MEANING),
    ] {
        let best = scores.iter().copied().fold(f32::MIN, f32::max);
        let worst = scores.iter().copied().fold(best, f32::min);
        for (sum, score) in fused.iter_mut().zip(scores) {
            *sum += weight
                * if best > worst {
                    (score - worst) / (best - worst)
                } else {
                    *score
                };
        }
    }
    fused
}
