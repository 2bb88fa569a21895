//! The model guard: a pass-through on a model's API. It logs and keeps no prompt, reply or credential.

mod forward;
mod headers;
mod named;
mod proxy;
mod relay;
mod reply;
mod second_try;

pub(crate) use named::named;
pub(crate) use proxy::Proxy;
