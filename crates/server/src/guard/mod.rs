//! The model guard: a pass-through on a model's API. It logs and keeps no prompt, reply or credential.

mod decode;
mod forward;
mod headers;
mod proxy;
mod relay;

pub(crate) use forward::named;
pub(crate) use proxy::Proxy;
