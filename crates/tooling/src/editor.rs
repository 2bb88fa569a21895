//! Help for those who write a catalog.

use interlock_contract::built_in_document;
use interlock_json::Json;

/// The JSON Schema of a catalog file, for editors.
pub fn catalog_schema() -> Json {
    built_in_document(include_str!("catalog-schema.yaml"))
}
