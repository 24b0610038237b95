//! What is in the files: a patch, a file's text, and the hunks between two versions.

use std::sync::Arc;

use crewdeck_model::diff::{ChangedFile, Hunk, Mode, Version, decode, parse_hunks};

use crate::{Repo, Result};

const EMPTY_BLOB: &str = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391";
const PLAIN_DIFF: [&str; 7] = [
    "diff",
    "--no-ext-diff",
    "--no-textconv",
    "--no-color",
    "--diff-algorithm=myers",
    "--indent-heuristic",
    "--inter-hunk-context=0",
];

/// A file's content that is in the cache.
#[derive(Debug, Clone)]
pub struct Blob {
    pub id: String,
    pub bytes: u64,
}

impl Repo {
    /// Returns the hunks of a file's patch, from the first `@@` on.
    pub async fn patch(
        &self,
        file: &ChangedFile,
        context_lines: u32,
        ignores_whitespace: bool,
    ) -> Result<String> {
        let mut options = vec![format!("-U{context_lines}")];
        options.extend(ignores_whitespace.then(|| "-w".to_owned()));
        self.diff_blobs(&self.blob_of(&file.old).await?, &self.blob_of(&file.new).await?, &options).await
    }

    /// Returns the file at this path in a commit that is here, and fetches it if need be.
    pub async fn blob_at(&self, commit: &str, path: &str) -> Result<Option<Blob>> {
        let key = format!("{} {commit} {path}", self.stamp);
        let (repo, commit, path) = (self.clone(), commit.to_owned(), path.to_owned());
        let work = async move {
            let Some(id) = repo.find_blob(&commit, &path).await? else { return Ok(None) };
            let bytes = repo.have_blobs([id.as_str()].into()).await?.into_values().sum();
            Ok(Some(Blob { id, bytes }))
        };
        self.cache.blobs.get(key, Box::pin(work)).await
    }

    pub async fn text(&self, blob: &str) -> Result<String> {
        Ok(decode(&self.git(&["cat-file", "blob", blob]).stdout().await?))
    }

    /// Returns the hunks between two versions of a file, without context.
    pub async fn hunks(&self, old: &str, new: &str) -> Result<Arc<[Hunk]>> {
        if old == new {
            return Ok(Arc::default());
        }
        let key = format!("{} {old} {new}", self.stamp);
        let (repo, old, new) = (self.clone(), old.to_owned(), new.to_owned());
        let work = async move {
            repo.have_blobs([old.as_str(), new.as_str()].into()).await?;
            let options = ["-U0".into(), "--text".into()];
            Ok(parse_hunks(&repo.diff_blobs(&old, &new, &options).await?).into())
        };
        self.cache.hunks.get(key, Box::pin(work)).await
    }

    /// Looks only into trees, so the blob may not be here.
    pub(crate) async fn find_blob(&self, commit: &str, path: &str) -> Result<Option<String>> {
        // git would refuse these, or read them as another path.
        if path.contains('\0') || path.split('/').any(|part| ["", ".", ".."].contains(&part)) {
            return Ok(None);
        }
        let printed = self.git(&["--literal-pathspecs", "ls-tree", "-z", commit, "--", path]).text().await?;
        Ok(match printed.split([' ', '\t']).collect::<Vec<_>>()[..] {
            [_, "blob", id, ..] => Some(id.to_owned()),
            _ => None,
        })
    }

    /// Comparing two blobs needs no path, so no file's name is ever an argument.
    async fn diff_blobs(&self, old: &str, new: &str, options: &[String]) -> Result<String> {
        let args: Vec<_> =
            PLAIN_DIFF.into_iter().chain(options.iter().map(String::as_str)).chain([old, new]).collect();
        let patch = decode(&self.git(&args).stdout().await?);
        Ok(patch.find("\n@@ ").map(|at| patch[at + 1..].to_owned()).unwrap_or_default())
    }

    /// A submodule has no content here, so it gets the one line that git prints for it.
    async fn blob_of(&self, version: &Option<Version>) -> Result<String> {
        Ok(match version {
            None => EMPTY_BLOB.to_owned(),
            Some(Version { mode: Mode::Submodule, object, .. }) => {
                let line = format!("Subproject commit {object}\n");
                self.git(&["hash-object", "-w", "--stdin"]).input(line).text().await?
            }
            Some(version) => version.object.clone(),
        })
    }
}
