//! Writing the user's files.

use std::io::Write;
use std::path::Path;

use crate::failure::Failure;

/// Whole or not at all. A file that is there keeps its permissions, and a link stays one.
pub fn save(path: &Path, text: &str) -> Result<(), Failure> {
    let write = || {
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let folder = path.parent().unwrap_or(&path);
        std::fs::create_dir_all(folder)?;
        let mut options = tempfile::Builder::new();
        #[cfg(unix)]
        options.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let mut draft = options.tempfile_in(folder)?;
        draft.write_all(text.as_bytes())?;
        path.metadata().map_or(Ok(()), |old| {
            draft.as_file().set_permissions(old.permissions())
        })?;
        draft.as_file().sync_all()?;
        draft
            .persist(&path)
            .map(drop)
            .map_err(|failed| failed.error)
    };
    write().map_err(|error| {
        Failure::new(format!(
            "{} cannot be written: {error}. Check its folder's permissions.",
            path.display()
        ))
    })
}
