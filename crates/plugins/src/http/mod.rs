//! Tools that are HTTP requests.

mod multipart;
mod output;
mod tool;

pub(crate) use self::tool::HttpTool;
