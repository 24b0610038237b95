//! A PR's diff, and what its author changed between two pushes.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use crewdeck_model::diff::{ChangedFile, Mode, decode, parse_files, short};

use crate::{CodeError, Repo, Result};

/// A head of a PR, with what it was compared with then.
#[derive(Debug, Clone, PartialEq)]
pub struct Push {
    pub head: String,
    pub base_branch: String,
    /// The commit of that branch, if GitHub has said.
    pub base_head: Option<String>,
}

#[derive(Debug, Default)]
pub struct Diff {
    /// The commit at which the head leaves its base branch.
    pub merge_base: String,
    pub head: String,
    pub files: Vec<ChangedFile>,
    /// GitHub's commit of the base could not be had, so the branch was taken as a clone last saw it.
    pub is_base_guessed: bool,
    /// Between two pushes: the number of files that only the base changed, which are left out.
    pub left_out: usize,
    /// Between two pushes: the files in which the earlier one conflicts with the new base.
    pub conflicts: Vec<String>,
}

impl Repo {
    /// Returns the whole PR's diff, as GitHub shows it.
    pub async fn diff(&self, push: &Push) -> Result<Arc<Diff>> {
        let key = format!("{} {push:?}", self.stamp);
        let (repo, push) = (self.clone(), push.clone());
        let work = async move {
            repo.have_commit(&push.head).await?;
            let (merge_base, is_base_guessed) = repo.merge_base(&push).await?;
            let files = repo.files(&merge_base, &push.head, &merge_base).await?;
            Ok(Arc::new(Diff { merge_base, head: push.head, files, is_base_guessed, ..Diff::default() }))
        };
        self.cache.diffs.get(key, Box::pin(work)).await
    }

    /// Returns what the author changed between two pushes. The earlier one is replayed on the later one's base,
    /// so whatever came from the base is on both sides.
    pub async fn since(&self, earlier: &Push, later: &Push) -> Result<Arc<Diff>> {
        let later = self.diff(later).await?;
        let earlier = self.diff(earlier).await?;
        let key = format!(
            "{} {} {} {} {}",
            self.stamp, earlier.merge_base, earlier.head, later.merge_base, later.head
        );
        let repo = self.clone();
        let work = async move {
            let mut diff =
                Diff { merge_base: later.merge_base.clone(), head: later.head.clone(), ..Diff::default() };
            let mut replayed = earlier.head.clone();
            let mut from_base = Vec::new();
            if earlier.merge_base != later.merge_base {
                from_base = repo.listing(&earlier.merge_base, &later.merge_base).await?;
                repo.have_blobs(blobs_to_merge(&earlier.files, &from_base)).await?;
                (replayed, diff.conflicts) = repo.replay(&earlier, &later.merge_base).await?;
            }
            diff.files = repo.files(&replayed, &later.head, &later.merge_base).await?;
            let own: HashSet<_> = earlier.files.iter().chain(&later.files).map(|file| &file.path).collect();
            diff.left_out = from_base.iter().filter(|file| !own.contains(&file.path)).count();
            Ok(Arc::new(diff))
        };
        self.cache.diffs.get(key, Box::pin(work)).await
    }

    /// Returns the plain difference between two heads, with its renames.
    pub async fn between(&self, old: &str, new: &str) -> Result<Arc<Diff>> {
        let key = format!("{} {old} {new}", self.stamp);
        let (repo, old, head) = (self.clone(), old.to_owned(), new.to_owned());
        let work = async move {
            repo.have_commit(&old).await?;
            let files = repo.files(&old, &head, &old).await?;
            Ok(Arc::new(Diff { merge_base: old, head, files, ..Diff::default() }))
        };
        self.cache.diffs.get(key, Box::pin(work)).await
    }

    pub async fn is_ancestor(&self, commit: &str, of: &str) -> bool {
        self.git(&["merge-base", "--is-ancestor", "--end-of-options", commit, of]).stdout().await.is_ok()
    }

    /// Also returns whether the base was guessed.
    async fn merge_base(&self, push: &Push) -> Result<(String, bool)> {
        let tip = match &push.base_head {
            Some(tip) => self.have_commit(tip).await.map(|()| tip.clone()),
            None => self.fetch_branch(&push.base_branch).await,
        };
        let tips = match &tip {
            Ok(tip) => vec![tip.clone()],
            Err(error) => match self.branch_in_clones(&push.base_branch).await {
                tips if tips.is_empty() => return Err(error.clone()),
                tips => tips,
            },
        };
        let args: Vec<_> =
            ["merge-base", &push.head].into_iter().chain(tips.iter().map(String::as_str)).collect();
        let output = self.git(&args).output().await?;
        let base = decode(&output.stdout).trim().to_owned();
        if base.is_empty() {
            return Err(CodeError::Unrelated(push.base_branch.clone()));
        }
        if base == push.head && (tip.is_err() || push.base_head.is_none()) {
            return Err(CodeError::StartUnknown(push.base_branch.clone()));
        }
        Ok((base, tip.is_err()))
    }

    /// Lists the changed files from the trees alone, with no counts and no renames.
    pub(crate) async fn listing(&self, old: &str, new: &str) -> Result<Vec<ChangedFile>> {
        Ok(parse_files(
            &self.git(&["diff-tree", "-r", "--raw", "--no-renames", "-z", old, new]).stdout().await?,
        ))
    }

    /// What counts as generated is read from `base`, so that a PR cannot fold its own files away.
    async fn files(&self, old: &str, new: &str, base: &str) -> Result<Vec<ChangedFile>> {
        let (listing, attributes) =
            tokio::try_join!(self.listing(old, new), self.find_blob(base, ".gitattributes"))?;
        let sizes = self.have_blobs(blobs_of(&listing).chain(attributes.as_deref()).collect()).await?;
        let printed =
            self.git(&["diff-tree", "-r", "--raw", "--numstat", "-M", "-z", old, new]).stdout().await?;
        let mut files = parse_files(&printed);
        for version in files.iter_mut().flat_map(|file| file.old.iter_mut().chain(&mut file.new)) {
            version.bytes = sizes.get(&version.object).copied().unwrap_or_default();
        }
        if attributes.is_some() {
            self.mark_generated(&mut files, base).await;
        }
        Ok(files)
    }

    /// A git older than 2.40 cannot read attributes from a commit. Files are then known by their names alone.
    async fn mark_generated(&self, files: &mut [ChangedFile], base: &str) {
        let paths: String = files.iter().map(|file| format!("{}\0", file.path)).collect();
        let check = self.git(&["check-attr", "--source", base, "-z", "--stdin", "linguist-generated"]);
        let printed = check.input(paths).text().await.unwrap_or_default();
        for (file, value) in files.iter_mut().zip(printed.split('\0').skip(2).step_by(3)) {
            if value != "unspecified" {
                file.is_generated = matches!(value, "set" | "true");
            }
        }
    }

    /// Returns the tree that the earlier push would have on the new base, and the files that conflict there.
    pub(crate) async fn replay(&self, earlier: &Diff, new_base: &str) -> Result<(String, Vec<String>)> {
        let _turn = self.turn.lock().await;
        // Three commits of their own make the old base the only common ancestor, whichever way the bases are related.
        let root = self.commit_like(&earlier.merge_base, &[]).await?;
        // A conflict's markers show these names.
        let sides = [
            (format!("base-{}", short(new_base)), new_base),
            (format!("before-{}", short(&earlier.head)), &earlier.head),
        ];
        for (name, commit) in &sides {
            let commit = self.commit_like(commit, &["-p", &root]).await?;
            self.git(&["update-ref", &format!("refs/{name}"), &commit]).stdout().await?;
        }
        let merge = [
            "-c",
            "merge.conflictStyle=merge",
            "merge-tree",
            "--write-tree",
            "--name-only",
            "--no-messages",
            "-z",
        ];
        let output = self.git(&[&merge[..], &[&sides[0].0, &sides[1].0]].concat()).output().await?;
        for (name, _) in &sides {
            self.git(&["update-ref", "-d", &format!("refs/{name}")]).stdout().await?;
        }
        let mut fields = output.stdout.split(|byte| *byte == 0).filter(|field| !field.is_empty()).map(decode);
        match (output.status.code(), fields.next()) {
            (Some(0 | 1), Some(tree)) => Ok((tree, fields.collect())),
            _ if decode(&output.stderr).contains("--write-tree") || output.status.code() == Some(129) => {
                Err(CodeError::OldGit)
            }
            _ => Err(crewdeck_host::GitError::of(&output).into()),
        }
    }

    /// Makes a commit with the same tree. Its fixed time and author make it the same object each time.
    async fn commit_like(&self, commit: &str, parents: &[&str]) -> Result<String> {
        let tree = format!("{commit}^{{tree}}");
        let mut call =
            self.git(&[&["commit-tree", "--no-gpg-sign", "-m", commit], parents, &[&tree]].concat());
        for role in ["AUTHOR", "COMMITTER"] {
            for (field, value) in
                [("NAME", "Crewdeck"), ("EMAIL", "crewdeck@localhost"), ("DATE", "2000-01-01T00:00:00Z")]
            {
                call = call.env(&format!("GIT_{role}_{field}"), value);
            }
        }
        Ok(call.text().await?)
    }
}

fn blobs_of<'a>(files: impl IntoIterator<Item = &'a ChangedFile>) -> impl Iterator<Item = &'a str> {
    let versions = files.into_iter().flat_map(ChangedFile::versions);
    versions.filter(|version| version.mode != Mode::Submodule).map(|version| version.object.as_str())
}

/// A merge reads the files that both sides changed. If the base has removed a file, it may look for it among the new ones.
pub(crate) fn blobs_to_merge<'a>(of_pr: &[ChangedFile], of_base: &'a [ChangedFile]) -> BTreeSet<&'a str> {
    let touched: HashSet<_> = of_pr.iter().flat_map(|file| [file.path_before(), &file.path]).collect();
    let may_have_renames = of_base.iter().any(|file| file.new.is_none());
    let is_needed = |file: &&ChangedFile| {
        touched.contains(file.path.as_str()) || may_have_renames && (file.old.is_none() || file.new.is_none())
    };
    blobs_of(of_base.iter().filter(is_needed)).collect()
}
