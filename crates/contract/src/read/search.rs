//! The catalog's `search`.

use super::address::{header_templates, web_address};
use crate::model::Embeddings;
use crate::source::Setting;

pub(super) fn embeddings(search: Setting) -> Option<Embeddings> {
    let setting = search.fields(&["embeddings"])?.get("embeddings")?;
    let fields = setting.fields(&["url", "model", "headers"])?;
    let url = fields.required(
        "url",
        "Add the API's, such as `url: https://api.openai.com/v1`.",
    );
    let url = url.and_then(|url| web_address(&url));
    let model = fields.required("model", "Name the embedding model.");
    Some(Embeddings {
        headers: header_templates(&fields),
        model: model?.template()?,
        url: url?,
    })
}
