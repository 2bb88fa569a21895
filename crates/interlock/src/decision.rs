//! What an operator says of a call.

use interlock_engine::{self as engine, Action};
use interlock_json::{Raw, WriteJson};

use crate::error::Error;

/// Who decides on a call, and why. Both are kept in the call's story.
#[derive(Clone, Debug)]
#[must_use]
pub struct Decision(pub(crate) engine::Decision);

/// What became of a call whose outcome was unknown.
#[derive(Clone, Debug)]
#[must_use]
pub struct Resolution {
    happened: bool,
    result: Option<String>,
}

impl Decision {
    /// A decision by the person of this name. Your program vouches for who that is.
    pub fn by(operator: impl Into<String>) -> Self {
        Decision(engine::Decision::new(operator, engine::Via::Program))
    }

    /// The groups that your program knows this person to be in. Only a decision that has some counts
    /// toward an approval's `by` or `count`.
    pub fn groups(mut self, groups: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.0.by.groups = groups.into_iter().map(Into::into).collect();
        self
    }

    /// Why. The reason for a denial is told to the model.
    pub fn reason(mut self, reason: impl Into<String>) -> Self {
        self.0.reason = Some(reason.into());
        self
    }
}

impl Resolution {
    /// It took effect.
    pub fn happened() -> Self {
        Resolution {
            happened: true,
            result: None,
        }
    }

    /// It took effect, and the tool would have answered with this JSON.
    pub fn happened_with(result: impl Into<String>) -> Self {
        Resolution {
            happened: true,
            result: Some(result.into()),
        }
    }

    /// It did not, and cannot any more. A repeat will be sent.
    pub fn not_happened() -> Self {
        Resolution {
            happened: false,
            result: None,
        }
    }

    pub(crate) fn action(&self) -> Result<Action, Error> {
        let result = self.result.as_deref().map(Raw::new).transpose();
        let result =
            result.map_err(|why| Error::invalid(format!("The result is not JSON: {why}.")))?;
        Ok(Action::Resolve {
            happened: self.happened,
            result: result.map(|json| json.to_raw()),
        })
    }
}
