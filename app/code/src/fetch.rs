//! Filling the cache: commits and trees first, and then only the files that a diff needs.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::time::Duration;

use crewdeck_host::{GitError, Invocation};
use crewdeck_model::diff::is_object_id;
use secrecy::ExposeSecret;

use crate::{CodeError, Repo, Result};

const TIME_LIMIT: Duration = Duration::from_secs(1_800);
/// Each fetch adds a pack, and git slows down with many.
const MOST_PACKS: usize = 100;
/// This lets a clone on this machine leave out the files too.
const UPLOAD_PACK: &str =
    "--upload-pack=git -c uploadpack.allowFilter=true -c uploadpack.allowAnySHA1InWant=true upload-pack";
const PARTIAL: [&str; 4] =
    ["-c", "remote.source.promisor=true", "-c", "remote.source.partialclonefilter=blob:none"];
const FETCH: [&str; 8] = [
    "fetch",
    "--quiet",
    "--no-tags",
    "--no-write-fetch-head",
    "--recurse-submodules=no",
    "--filter=blob:none",
    "--stdin",
    "source",
];

impl Repo {
    /// Fetches the commit unless it is here. A ref then keeps it, also after a force-push.
    pub(crate) async fn have_commit(&self, commit: &str) -> Result<()> {
        if !is_object_id(commit) {
            return Err(self.not_fetched("that is not the id of a commit.".into()));
        }
        if self.has_commit(commit).await {
            return Ok(());
        }
        self.fetch(&format!("{commit}:refs/kept/{commit}\n"), &[], self.source.clones.iter()).await
    }

    pub(crate) async fn has_commit(&self, commit: &str) -> bool {
        self.git(&["cat-file", "-e", &format!("{commit}^{{commit}}")]).stdout().await.is_ok()
    }

    /// Returns the commit that a branch is at on GitHub.
    pub(crate) async fn fetch_branch(&self, branch: &str) -> Result<String> {
        let kept = format!("refs/bases/{}", crate::file_key(branch));
        self.git(&["check-ref-format", &format!("refs/heads/{branch}")]).stdout().await?;
        self.fetch(&format!("+refs/heads/{branch}:{kept}\n"), &[], [].iter()).await?;
        Ok(self.git(&["rev-parse", "--verify", &kept]).text().await?)
    }

    /// Returns the commits that the clones on this machine last knew a branch to be at.
    pub(crate) async fn branch_in_clones(&self, branch: &str) -> Vec<String> {
        for pattern in [format!("refs/remotes/*/{branch}"), format!("refs/heads/{branch}")] {
            let mut tips = Vec::new();
            for clone in &self.source.clones {
                let listed = self
                    .cache
                    .git
                    .at(clone, ["for-each-ref", "--format=%(objectname)", &pattern])
                    .text()
                    .await;
                for tip in listed.unwrap_or_default().lines() {
                    if self.have_commit(tip).await.is_ok() {
                        tips.push(tip.to_owned());
                    }
                }
            }
            if !tips.is_empty() {
                return tips;
            }
        }
        Vec::new()
    }

    /// Fetches those of these blobs that are not here. Returns the size of each.
    pub(crate) async fn have_blobs(&self, blobs: BTreeSet<&str>) -> Result<HashMap<String, u64>> {
        let sizes = self.sizes(&blobs).await?;
        let missing: String =
            blobs.iter().filter(|blob| !sizes.contains_key(**blob)).map(|blob| format!("{blob}\n")).collect();
        if missing.is_empty() {
            return Ok(sizes);
        }
        // Told which commits are here, the other side would take their files for being here too.
        self.fetch(&missing, &["-c", "fetch.negotiationAlgorithm=noop"], self.source.clones.iter()).await?;
        self.sizes(&blobs).await
    }

    async fn sizes(&self, blobs: &BTreeSet<&str>) -> Result<HashMap<String, u64>> {
        let asked: String = blobs.iter().map(|blob| format!("{blob}\n")).collect();
        let printed =
            self.git(&["cat-file", "--batch-check=%(objectname) %(objectsize)"]).input(asked).text().await?;
        let sized = |line: &str| {
            let (blob, size) = line.split_once(' ')?;
            Some((blob.to_owned(), size.parse().ok()?))
        };
        Ok(printed.lines().filter_map(sized).collect())
    }

    async fn fetch(
        &self,
        wanted: &str,
        settings: &[&str],
        clones: std::slice::Iter<'_, std::path::PathBuf>,
    ) -> Result<()> {
        let _turn = self.turn.lock().await;
        let mut is_fetched = false;
        // A shallow clone would bring commits without their parents.
        for clone in clones.filter(|clone| !clone.join("shallow").exists()) {
            is_fetched = is_fetched || self.clone_fetch(clone, settings).input(wanted).stdout().await.is_ok();
        }
        if !is_fetched {
            let fetched = self.github_fetch(settings)?.input(wanted).stdout().await;
            fetched.map_err(|error| self.not_fetched(explain(&error)))?;
        }
        self.tidy().await
    }

    fn clone_fetch(&self, clone: &Path, settings: &[&str]) -> Invocation {
        let source = ["--config-env=remote.source.url=CREWDECK_CLONE", "-c", "protocol.file.allow=always"];
        let call = self.git(&[&source, settings, &PARTIAL, &FETCH, &[UPLOAD_PACK]].concat());
        call.env("CREWDECK_CLONE", clone).within(TIME_LIMIT)
    }

    /// The token is only in git's environment, and goes only to that URL, with no redirect followed.
    fn github_fetch(&self, settings: &[&str]) -> Result<Invocation> {
        let (url, header) = self.source.github.as_ref().map_err(|why| self.not_fetched(why.clone()))?;
        let source = [
            format!("remote.source.url={url}"),
            format!("http.{url}.extraHeader="),
            "credential.helper=".into(),
            "http.followRedirects=false".into(),
            "http.lowSpeedLimit=1".into(),
            "http.lowSpeedTime=60".into(),
        ];
        let authorization = format!("--config-env=http.{url}.extraHeader=CREWDECK_HEADER");
        let source: Vec<_> =
            source.iter().flat_map(|setting| ["-c", setting]).chain([authorization.as_str()]).collect();
        let call = self.git(&[&source, settings, &PARTIAL, &FETCH].concat()).online();
        Ok(call.env("CREWDECK_HEADER", header.expose_secret()).env("GIT_ASKPASS", "").within(TIME_LIMIT))
    }

    async fn tidy(&self) -> Result<()> {
        let files = std::fs::read_dir(self.folder.join("objects/pack"))?.flatten();
        if files.filter(|file| file.path().extension().is_some_and(|end| end == "pack")).count() > MOST_PACKS
        {
            let repack = ["repack", "-a", "-d", "-q", "--no-write-bitmap-index"];
            self.git(&[&PARTIAL[..], &repack].concat()).within(TIME_LIMIT).stdout().await?;
        }
        let repo = self.clone();
        tokio::task::spawn_blocking(move || repo.cache.make_room(&repo.folder))
            .await
            .map_err(std::io::Error::other)?
    }

    fn not_fetched(&self, cause: String) -> CodeError {
        CodeError::NotFetched { host: self.source.repo.host.clone(), cause }
    }
}

/// git says only in words why a fetch failed.
fn explain(error: &GitError) -> String {
    let said = error.to_string();
    let says = |parts: &[&str]| parts.iter().any(|part| said.contains(part));
    if says(&["could not read Username", "Authentication failed", "error: 403"]) {
        "the token was refused. It needs to read the repository's contents.".into()
    } else if says(&["not our ref", "unadvertised object"]) {
        "it does not have that commit.".into()
    } else if says(&["' not found"]) {
        "it has no such repository, or the token cannot read it.".into()
    } else {
        format!("{said}. Check the network, and reload.")
    }
}
