//! The legacy sessions of an HTTP endpoint, by their ids.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use interlock_json::{Members, ObjectWriter, RawJson};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::message::Message;
use crate::profile::Profile;
use crate::server::Hub;
use crate::session::Session;
use crate::sync::lock;
use crate::version::Version;

const MAX_SESSIONS: usize = 4096;

/// The sessions of an HTTP endpoint. The least used gives way to a new one.
#[derive(Default)]
pub struct Sessions(Mutex<HashMap<String, (Arc<Session>, Instant)>>);

impl Sessions {
    /// If `text` is an `initialize` request: a new session of the caller `owner`, and its id.
    pub fn begin(&self, owner: &str, text: &str, hub: &Hub) -> Option<(Arc<Session>, String)> {
        let Ok(Message::Request(request)) =
            Message::parse(Some(text).filter(|text| text.contains("initialize"))?)
        else {
            return None;
        };
        let profile = Profile::stated_in(&request)
            .filter(|profile| !profile.version.is_modern() && request.method == "initialize")?;
        let id = Sessions::new_id(&hub.new_secret(), &profile);
        let session = self.find(owner, &id, &hub.closing);
        *lock(&session.profile) = Some(profile);
        Some((session, id))
    }

    /// An id carries the client's profile, so that a session outlives a restart and is good on every node.
    fn new_id(secret: &str, profile: &Profile) -> String {
        const LONGEST: usize = 140;
        let all = profile
            .capabilities
            .as_ref()
            .and_then(|all| all.as_raw().members())
            .unwrap_or_default();
        let needed = all
            .iter()
            .filter(|(name, _)| matches!(*name, "sampling" | "elicitation" | "roots"));
        let forms = [
            all.without(&[]).finish(),
            ObjectWriter::new().fields(needed).finish(),
        ];
        let capabilities = forms
            .iter()
            .map(RawJson::as_str)
            .find(|text| text.len() <= LONGEST)
            .unwrap_or("{}");
        format!(
            "{secret}.{}.{}",
            profile.version.as_str(),
            BASE64_URL_SAFE_NO_PAD.encode(capabilities)
        )
    }

    /// The session `id` of the caller `owner`. One that is not known here is taken up.
    pub fn find(&self, owner: &str, id: &str, parent: &CancellationToken) -> Arc<Session> {
        let (name, mut sessions) = (format!("{owner}\n{id}"), lock(&self.0));
        if let Some((session, used)) = sessions.get_mut(&name) {
            *used = Instant::now();
            return session.clone();
        }
        if sessions.len() >= MAX_SESSIONS {
            let oldest = sessions
                .iter()
                .min_by_key(|(_, (_, used))| *used)
                .map(|(name, _)| name.clone());
            oldest
                .and_then(|name| sessions.remove(&name))
                .into_iter()
                .for_each(|(old, _)| old.ended.cancel());
        }
        let session = Session::new(name.clone(), parent);
        *lock(&session.profile) = Some(profile_in(id));
        session.ready.cancel();
        sessions.insert(name, (session.clone(), Instant::now()));
        session
    }
}

fn profile_in(id: &str) -> Profile {
    let mut parts = id.split('.').skip(1);
    let version = parts
        .next()
        .and_then(Version::parse)
        .filter(|version| !version.is_modern());
    let text = parts
        .next()
        .and_then(|text| String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(text).ok()?).ok());
    let capabilities = Members::parse(text.as_deref().unwrap_or_default()).unwrap_or_default();
    Profile::new(version.unwrap_or(Version::LEGACY), capabilities, None)
}
