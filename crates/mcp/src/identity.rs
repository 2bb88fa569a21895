//! The name and version that a server, or the gateway itself, gives.

use std::sync::LazyLock;

use interlock_json::{ObjectWriter, RawJson};

/// What a server says of itself.
#[derive(Clone, Debug)]
pub struct Identity {
    /// Its `serverInfo`.
    pub info: RawJson,
    /// Its `instructions` for the model, as a JSON string.
    pub instructions: Option<RawJson>,
}

impl Default for Identity {
    fn default() -> Self {
        Identity {
            info: own_info(),
            instructions: None,
        }
    }
}

/// Our `clientInfo`, and our `serverInfo` unless we speak for another server.
pub fn own_info() -> RawJson {
    static INFO: LazyLock<RawJson> = LazyLock::new(|| {
        ObjectWriter::new()
            .field("name", "interlock")
            .field("version", env!("CARGO_PKG_VERSION"))
            .finish()
    });
    INFO.clone()
}
