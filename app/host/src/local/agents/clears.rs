//! Which session `/clear` replaced. The new transcript does not say, but hooks see one session end and
//! the next begin in the same process. They leave that in files, so no server has to be running.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use crewdeck_model::limits::ANCESTORS;
use crewdeck_system::{files, private};

use super::spool::SessionRecord;
use crate::local::is_plain;

/// Claude Code deletes a transcript after as long.
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3_600);

pub struct Clears(PathBuf);

impl Clears {
    pub fn new(data_dir: &Path) -> Self {
        Self(data_dir.join("clears"))
    }

    pub fn note_end(&self, ended: &SessionRecord) -> io::Result<()> {
        self.drop_old();
        private::replace_file(&self.last_of_process(ended), ended.own_id.as_bytes())
    }

    pub fn note_start_after_clear(&self, started: &SessionRecord) -> io::Result<()> {
        let Ok(ended) = fs::read_to_string(self.last_of_process(started)) else { return Ok(()) };
        // A session that was cleared before its first prompt has no thread, so its own forerunners count too.
        let mut replaced = self.replaced_by(&ended);
        replaced.insert(0, ended);
        replaced.truncate(ANCESTORS);
        private::replace_file(
            &self.0.join(format!("{}.replaced", started.own_id)),
            replaced.join("\n").as_bytes(),
        )
    }

    /// Returns the sessions that came before this one in its process, the nearest first.
    pub fn replaced_by(&self, own_id: &str) -> Vec<String> {
        if !is_plain(own_id) {
            return Vec::new();
        }
        let ids = fs::read_to_string(self.0.join(format!("{own_id}.replaced"))).unwrap_or_default();
        ids.lines().map(str::to_owned).collect()
    }

    fn last_of_process(&self, session: &SessionRecord) -> PathBuf {
        self.0.join(format!("{}.ended", session.process.pid))
    }

    fn drop_old(&self) {
        for entry in fs::read_dir(&self.0).into_iter().flatten().flatten() {
            let age = files::age(&entry.path());
            // The next session starts within moments of the end of the one that it replaces.
            let is_end = entry.path().extension().is_some_and(|extension| extension == "ended");
            if age > Some(if is_end { Duration::from_secs(60) } else { KEPT_FOR }) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}
