//! The model APIs that a catalog names.

use crate::template::Template;

/// One entry of `models`.
#[derive(Clone, Debug)]
pub struct Model {
    /// What its client would otherwise be given.
    pub base_url: Template,
    /// What follows a turn whose calls may not run.
    pub on_cut: OnCut,
}

/// What the guard does about a turn whose calls may not run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OnCut {
    /// The reply has a notice in their place.
    #[default]
    Withhold,
    /// The client's SDK raises an error.
    Error,
    /// The model is asked again.
    Retry,
}

impl OnCut {
    /// Each, with its name in a catalog.
    pub const NAMES: [(&str, OnCut); 3] = [
        ("withhold", OnCut::Withhold),
        ("error", OnCut::Error),
        ("retry", OnCut::Retry),
    ];
}

/// An OpenAI-compatible endpoint that turns texts into vectors.
#[derive(Clone, Debug)]
pub struct Embeddings {
    /// The API's base URL, or the endpoint's own.
    pub url: Template,
    /// The model's name.
    pub model: Template,
    /// Sent with every request.
    pub headers: Vec<(String, Template)>,
}
