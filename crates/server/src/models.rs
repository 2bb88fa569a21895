//! The APIs that the guard stands in front of.

use std::collections::HashMap;
use std::sync::Arc;

use http::HeaderMap;
use interlock_contract::{Catalog, Fault, Faults, OnCut};
use interlock_web::Origin;

/// The model APIs of a catalog, by name.
#[derive(Clone, Default)]
pub(crate) struct Models(HashMap<String, (Arc<Origin>, OnCut)>);

impl Models {
    /// Reads the catalog's `models`. Fails with every URL that cannot be used.
    pub fn of(
        catalog: &Catalog,
        environment: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self, Faults> {
        let mut models = Models::default();
        let mut faults = Vec::new();
        for (name, model) in &catalog.models {
            let url = &model.base_url;
            let unusable = |why| {
                Fault::new(
                    &url.at,
                    format!("This URL cannot be used: {why}."),
                    "Write one such as https://api.openai.com/v1.",
                )
            };
            match url
                .resolve(environment)
                .and_then(|url| Origin::new(url.trim(), HeaderMap::new()).map_err(unusable))
            {
                Ok(origin) => {
                    models.0.insert(name.clone(), (origin, model.on_cut));
                }
                Err(fault) => faults.push(fault),
            }
        }
        if faults.is_empty() {
            Ok(models)
        } else {
            Err(Faults(faults))
        }
    }

    pub(crate) fn get(&self, name: &str) -> Option<(Arc<Origin>, OnCut)> {
        self.0.get(name).cloned()
    }
}
