//! tower-sessions, stored in the engine's database.

use async_trait::async_trait;
use crewdeck_engine::Engine;
use crewdeck_model::Time;
use tower_sessions::cookie::SameSite;
use tower_sessions::cookie::time::{Duration, OffsetDateTime};
use tower_sessions::session::{Id, Record};
use tower_sessions::session_store::{Error, Result};
use tower_sessions::{Expiry, SessionManagerLayer, SessionStore};

use super::cookies::{Cookies, SESSION};

/// A session's keys.
const PERSON: &str = "person";
pub const SIGN_IN: &str = "sign_in";
pub const BROWSER: &str = "browser";

pub fn layer(engine: &Engine, cookies: &Cookies) -> SessionManagerLayer<Sessions> {
    SessionManagerLayer::new(Sessions(engine.clone()))
        .with_name(cookies.name(SESSION))
        .with_secure(cookies.secure)
        // Strict would show the sign-in page to whoever follows a link from chat.
        .with_same_site(SameSite::Lax)
        .with_expiry(Expiry::OnInactivity(SESSION.lasts()))
}

#[derive(Clone)]
pub struct Sessions(Engine);

impl std::fmt::Debug for Sessions {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Sessions")
    }
}

#[async_trait]
impl SessionStore for Sessions {
    /// Ids are 128 random bits, so they do not collide.
    async fn create(&self, record: &mut Record) -> Result<()> {
        self.save(record).await
    }

    async fn save(&self, record: &Record) -> Result<()> {
        let Some(sign_in) = record.data.get(SIGN_IN) else { return Ok(()) };
        let sign_in =
            serde_json::from_value(sign_in.clone()).map_err(|error| Error::Decode(error.to_string()))?;
        let expires_at = Time::from_timestamp(record.expiry_date.unix_timestamp(), 0).unwrap_or_default();
        let browser = record.data.get(BROWSER).and_then(|browser| browser.as_str()).unwrap_or_default();
        self.0.save_session(&record.id.to_string(), &sign_in, browser, expires_at).await.map_err(failed)
    }

    async fn load(&self, id: &Id) -> Result<Option<Record>> {
        let session = self.0.session(&id.to_string()).await.map_err(failed)?;
        Ok(session.map(|(person, expires_at)| Record {
            id: *id,
            data: [(PERSON.to_owned(), person.as_str().into())].into(),
            expiry_date: OffsetDateTime::UNIX_EPOCH + Duration::seconds(expires_at.timestamp()),
        }))
    }

    async fn delete(&self, id: &Id) -> Result<()> {
        self.0.end_session(&id.to_string()).await.map_err(failed)
    }
}

fn failed(error: crewdeck_engine::Error) -> Error {
    Error::Backend(error.to_string())
}
