//! Why a request has no response.

/// A request that failed, by whether the server may have seen it. Each variant has a reason for people.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// No byte of the request left.
    #[error("{0}")]
    NotSent(String),
    /// The request may have arrived, and no whole response came.
    #[error("{0}")]
    NoAnswer(String),
}

pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source())
        .last()
        .unwrap_or(error)
        .to_string()
}
