//! A change to one of the user's files: shown, then made in one step.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use crewdeck_model::brief::mask;
use crewdeck_model::text::BOM;
use rustix::fs::{Access, access};

use super::Wanted;

#[derive(Clone)]
pub struct Edit {
    path: PathBuf,
    before: String,
    /// Empty when nothing but Crewdeck's entries was in it.
    after: String,
    /// The agent's own folder. Those within it go when this edit leaves them empty.
    pub(super) home: Option<PathBuf>,
}

impl Edit {
    /// `None` when `change` leaves it as it is. A file that is not there is empty.
    pub fn of(path: PathBuf, change: impl FnOnce(&str) -> Result<String, String>) -> Result<Option<Self>> {
        let failed = |cause: String| {
            anyhow!("{} cannot be used: {cause}. Mend it and try again; nothing was changed.", path.display())
        };
        let before = match fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            Err(error) if error.kind() == ErrorKind::InvalidData => {
                return Err(failed("it is not UTF-8".into()));
            }
            text => text.map_err(|error| failed(error.to_string()))?,
        };
        let text = before.trim_start_matches(BOM);
        let mut after = change(text).map_err(failed)?;
        if after == text {
            return Ok(None);
        }
        if text.contains("\r\n") {
            after = after.replace("\r\n", "\n").replace('\n', "\r\n");
        }
        if before.starts_with(BOM) && !after.is_empty() {
            after.insert_str(0, BOM);
        }
        Ok((after != before).then_some(Self { path, before, after, home: None }))
    }

    /// Writes or removes a file that is all Crewdeck's. One that lacks `mark` is the user's, and is never changed.
    pub(crate) fn of_own_file(
        path: PathBuf,
        mark: &str,
        text: String,
        wanted: Wanted,
    ) -> Result<Option<Self>> {
        Self::of(path, |present| match (wanted, present.is_empty() || present.contains(mark)) {
            (Wanted::Nothing, true) => Ok(String::new()),
            (Wanted::Nothing, false) => Ok(present.into()),
            (_, true) => Ok(text),
            (_, false) => Err("it is a file of yours, and `crewdeck setup` needs its name".into()),
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// With no context, since these files can hold keys.
    pub fn diff(&self) -> String {
        let name = self.path.display().to_string();
        let lines = similar::TextDiff::from_lines(&self.before, &self.after);
        mask(
            &lines
                .unified_diff()
                .context_radius(0)
                .missing_newline_hint(false)
                .header(&name, &name)
                .to_string(),
        )
        .0
        .to_string()
    }

    /// Makes none of them unless all can be made.
    pub fn apply_all(edits: &[Self]) -> Result<()> {
        edits.iter().try_for_each(Self::require_writable)?;
        edits.iter().try_for_each(Self::apply)
    }

    /// A link into the user's dotfiles stays a link.
    fn target(&self) -> PathBuf {
        self.path.canonicalize().unwrap_or(self.path.clone())
    }

    fn require_writable(&self) -> Result<()> {
        let target = self.target();
        let folder = target.ancestors().skip(1).find(|folder| folder.exists());
        let cause = match target.metadata() {
            Err(_) if target.is_symlink() => "is a link to nothing",
            Ok(file) if file.permissions().readonly() => "is read-only",
            _ if folder.is_none_or(|folder| access(folder, Access::WRITE_OK).is_err()) => {
                "is in a read-only folder"
            }
            _ => return Ok(()),
        };
        bail!(
            "{} {cause}, so nothing was changed. Mend that, or make the changes by hand, as `--diff` shows them.",
            target.display()
        )
    }

    fn remove_empty_folders(&self) {
        let Some(home) = &self.home else { return };
        let is_within = |folder: &&Path| folder.starts_with(home) && folder != home;
        for folder in self.path.ancestors().skip(1).take_while(is_within) {
            // This fails for one that has anything else in it.
            let _ = fs::remove_dir(folder);
        }
    }

    fn apply(&self) -> Result<()> {
        let target = self.target();
        let write = || {
            if self.after.is_empty() && !self.path.is_symlink() {
                return fs::remove_file(&target).map(|()| self.remove_empty_folders());
            }
            let folder = target.parent().unwrap_or(Path::new("."));
            crewdeck_system::private::create_folder(folder)?;
            let mut draft = tempfile::NamedTempFile::new_in(folder)?;
            let is_json = self.path.extension().is_some_and(|extension| extension == "json");
            draft.write_all(if self.after.is_empty() && is_json {
                b"{}\n"
            } else {
                self.after.as_bytes()
            })?;
            if let Ok(old) = target.metadata() {
                draft.as_file().set_permissions(old.permissions())?;
            }
            draft.as_file().sync_all()?;
            Ok(draft.persist(&target).map(drop)?)
        };
        write().map_err(|error: std::io::Error| anyhow!("{} cannot be written: {error}.", target.display()))
    }
}
