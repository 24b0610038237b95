//! Sessions that an agent keeps in a database. Each is read as if it were a file of JSON lines, whose path is the
//! database's followed by the session's id. No such file is ever written.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crewdeck_model::Time;
use crewdeck_model::history::Agent;
use crewdeck_system::Environment;

use crate::cli;

pub struct StoredSession {
    pub id: String,
    /// This is only a measure of its size, which changes when it does.
    pub bytes: u64,
    pub modified_at: Time,
}

pub trait SessionDatabase: Sync {
    /// Returns the folder that holds the database, which may not exist.
    fn folder(&self, env: &Environment) -> Option<PathBuf>;

    fn file_name(&self) -> &'static str;

    /// Returns the sessions that have changed since then, or all of them.
    fn sessions(&self, file: &Path, since: Option<Time>) -> io::Result<Vec<StoredSession>>;

    /// Returns a session's lines, or with `only_end` its last few. Short of an undo, what a later call gives
    /// must begin with the same bytes, so a row is left out while it can still change.
    fn lines(&self, file: &Path, session_id: &str, only_end: bool) -> io::Result<Box<dyn Read>>;

    /// A title changes in place, so it is in none of the lines.
    fn title(&self, file: &Path, session_id: &str) -> Option<String>;
}

/// Returns the database, its file and the session's id, if the path names a session in one.
pub(super) fn session_at(path: &Path) -> Option<(&'static dyn SessionDatabase, &Path, &str)> {
    let file = path.parent()?;
    let mut databases = Agent::ALL.iter().filter_map(|agent| cli(*agent).database());
    let database = databases.find(|database| file.ends_with(database.file_name()))?;
    Some((database, file, path.file_name()?.to_str()?))
}
