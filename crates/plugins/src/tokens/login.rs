//! The token of a person who has run `interlock login`. All processes of that account share its file.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use etcetera::BaseStrategy;
use interlock_contract::Digest;
use interlock_engine::Millis;
use interlock_web::{Tls, fetch};
use oauth2::basic::BasicTokenResponse;
use oauth2::{RefreshToken, TokenResponse};
use serde::{Deserialize, Serialize};

use super::oauth::{OAuthClient, explain};
use super::token::Token;

const LOCK_TRIES: u32 = 300;
const LOCK_PAUSE: Duration = Duration::from_millis(50);
const CURE: &str = "run `interlock login`";

/// A sign-in to the server at one URL.
#[derive(Clone, PartialEq)]
pub struct Login {
    pub(super) url: String,
    pub(super) scopes: Vec<String>,
    pub(super) tls: Tls,
}

/// What the file holds. A field may be added with a default.
#[derive(Serialize, Deserialize)]
pub(super) struct Saved {
    pub client: OAuthClient,
    /// The server, as its authorization server knows it.
    pub resource: String,
    pub access_token: String,
    pub good_until: Millis,
    pub refresh_token: Option<String>,
}

/// Where the account keeps what belongs to no project. `None` if it has no home folder.
pub fn state_folder() -> Option<PathBuf> {
    let folders = etcetera::choose_base_strategy().ok()?;
    Some(
        folders
            .state_dir()
            .unwrap_or_else(|| folders.data_dir())
            .join("interlock"),
    )
}

impl Login {
    /// If `scopes` is empty, the server says which to ask for.
    pub fn new(url: &str, scopes: Vec<String>, tls: Tls) -> Self {
        Login {
            url: url.into(),
            scopes,
            tls,
        }
    }

    /// Where its tokens are kept.
    pub fn file(&self) -> Result<PathBuf, String> {
        let folder = state_folder().ok_or("there is no home folder to keep a token in")?;
        Ok(folder.join(format!(
            "login-{:.16}.json",
            Digest::of(&[&self.url]).to_string()
        )))
    }

    pub(super) async fn issue(&self, spent: Option<&Token>) -> Result<Token, String> {
        let file = self.file()?;
        if !file.exists() {
            return Err(format!("nobody has signed in to the server; {CURE}"));
        }
        // A refresh token may work only once, so processes take turns.
        let _turn = take_turn(&file).await?;
        let text = std::fs::read(&file).map_err(|error| unusable(&file, &error))?;
        let saved: Saved = serde_json::from_slice(&text)
            .map_err(|_| format!("{} is damaged; {CURE}", file.display()))?;
        let kept = Token::new(&saved.access_token, saved.good_until)?;
        if kept.is_good() && spent.is_none_or(|spent| spent.text != kept.text) {
            return Ok(kept);
        }
        let Some(refresh_token) = saved.refresh_token.clone().map(RefreshToken::new) else {
            return Err(format!("the sign-in has ended; {CURE}"));
        };
        let client = saved.client.build()?;
        let http = |request| fetch(request, self.tls.clone());
        let request = client.exchange_refresh_token(&refresh_token);
        let issued = request
            .add_extra_param("resource", &saved.resource)
            .request_async(&http)
            .await;
        let issued =
            issued.map_err(|error| format!("{}; if that lasts, {CURE}", explain(error)))?;
        save(&file, saved, &issued)
    }
}

/// Writes `saved` with what has just been `issued`: whole or not at all, and only for its owner.
pub(super) fn save(
    file: &Path,
    mut saved: Saved,
    issued: &BasicTokenResponse,
) -> Result<Token, String> {
    let token = Token::lasting(issued.access_token().secret(), issued.expires_in())?;
    saved.access_token.clone_from(&token.text);
    saved.good_until = token.good_until;
    if let Some(rotated) = issued.refresh_token() {
        saved.refresh_token = Some(rotated.secret().clone());
    }
    let write = || -> std::io::Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(Path::new(".")))?;
        draft.write_all(&serde_json::to_vec(&saved)?)?;
        draft.as_file().sync_all()?;
        draft.persist(file).map(drop).map_err(|failed| failed.error)
    };
    write().map_err(|error| unusable(file, &error))?;
    Ok(token)
}

/// It lasts until what it gives is dropped.
pub(super) async fn take_turn(file: &Path) -> Result<File, String> {
    let open = || {
        std::fs::create_dir_all(file.parent().unwrap_or(Path::new(".")))?;
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        options
            .create(true)
            .append(true)
            .open(file.with_extension("lock"))
    };
    let lock = open().map_err(|error| unusable(file, &error))?;
    for _ in 0..LOCK_TRIES {
        if lock.try_lock().is_ok() {
            return Ok(lock);
        }
        tokio::time::sleep(LOCK_PAUSE).await;
    }
    Err(format!(
        "another process has held {} for too long",
        file.display()
    ))
}

fn unusable(file: &Path, error: &std::io::Error) -> String {
    format!("{} cannot be used: {error}", file.display())
}
