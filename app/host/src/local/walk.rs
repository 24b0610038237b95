//! One walk through a worktree's files, which sees what `git status` does not. No link is followed.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crewdeck_model::reclaim::{DeepFindings, Sample};
use crewdeck_model::text::size;
use rustix::fs::{Access, access};
use rustix::process::geteuid;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::build_output::{Made, ToolFolder, looks_like_a_tools};
use super::porcelain::{Index, Status};

/// What git says of the worktree.
pub struct Known {
    pub root: PathBuf,
    pub index: Index,
    pub status: Status,
    pub other_worktrees: HashSet<PathBuf>,
}

/// What known tools made, by whole paths.
#[derive(Default)]
pub struct BuildOutput {
    /// The files, in the order in which to delete them.
    pub files: Vec<(PathBuf, Stamp)>,
    pub folders: Vec<PathBuf>,
}

/// Differs once a file has been written to. Stored as JSON.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub bytes: u64,
    /// Seconds since 1970, and nanoseconds.
    pub modified: (i64, i64),
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        Self { bytes: metadata.len(), modified: (metadata.mtime(), metadata.mtime_nsec()) }
    }
}

pub fn walk(known: &Known) -> (DeepFindings, BuildOutput) {
    let mut walker = Walker::new(known);
    let mut entries = WalkDir::new(&known.root).follow_root_links(false).into_iter();
    while let Some(entry) = entries.next() {
        match entry.and_then(|entry| Ok((entry.metadata()?, entry))) {
            Ok((metadata, entry)) => {
                if !walker.visit(entry.path(), &metadata) && metadata.is_dir() {
                    entries.skip_current_dir();
                }
            }
            // Files come and go under a working agent.
            Err(error) if error.io_error().is_some_and(|error| error.kind() == ErrorKind::NotFound) => {}
            Err(error) => _ = walker.depth.unreadable.get_or_insert(error.to_string()),
        }
    }
    walker.finish()
}

/// Counts allocated blocks, and each file once however many names it has.
#[derive(Default)]
pub struct DiskUse(HashSet<u64>);

impl DiskUse {
    pub fn of(&mut self, metadata: &Metadata) -> u64 {
        let is_first_name = metadata.is_dir() || metadata.nlink() == 1 || self.0.insert(metadata.ino());
        if is_first_name { metadata.blocks() * 512 } else { 0 }
    }
}

struct Walker<'a> {
    known: &'a Known,
    changed: HashSet<&'a Path>,
    ignored: HashSet<&'a Path>,
    /// Folders with a tracked or an untracked file somewhere below.
    holding_work: HashSet<&'a Path>,
    holding_ignored: HashSet<&'a Path>,
    device: Option<u64>,
    disk_use: DiskUse,
    /// The tool's folder that the walk is in, and whether it hides a repository or a mount.
    inside: Option<(ToolFolder, bool)>,
    /// Sizes by name: of each tool folder's build output, of what else is in those, and of other ignored files.
    build: HashMap<String, u64>,
    spared: HashMap<String, u64>,
    other_ignored: HashMap<String, u64>,
    depth: DeepFindings,
    output: BuildOutput,
}

impl<'a> Walker<'a> {
    fn new(known: &'a Known) -> Self {
        let changed = &known.status.changed;
        let ignored = &known.status.ignored;
        Self {
            known,
            changed: changed.iter().map(PathBuf::as_path).collect(),
            ignored: ignored.iter().map(PathBuf::as_path).collect(),
            holding_work: known
                .index
                .tracked
                .iter()
                .chain(changed)
                .flat_map(|path| path.ancestors())
                .collect(),
            holding_ignored: ignored.iter().flat_map(|path| path.ancestors()).collect(),
            device: None,
            disk_use: DiskUse::default(),
            inside: None,
            build: HashMap::new(),
            spared: HashMap::new(),
            other_ignored: HashMap::new(),
            depth: DeepFindings::default(),
            output: BuildOutput::default(),
        }
    }

    /// Returns false for a folder that is not to be entered.
    fn visit(&mut self, full: &Path, metadata: &Metadata) -> bool {
        let path = full.strip_prefix(&self.known.root).unwrap_or(full);
        if self.inside.as_ref().is_some_and(|(folder, _)| !full.starts_with(&folder.root)) {
            self.leave_tool_folder();
        }
        let in_submodule =
            || path.ancestors().skip(1).any(|folder| self.known.index.submodules.contains(folder));
        // On some file systems a file's device is not its folder's, so only folders are compared.
        let is_mount = metadata.is_dir() && *self.device.get_or_insert(metadata.dev()) != metadata.dev();
        let is_worktree = metadata.is_dir() && self.known.other_worktrees.contains(full);
        let is_repository = path.ends_with(".git") && path != Path::new(".git") && !in_submodule();
        if is_mount {
            self.depth
                .unreadable
                .get_or_insert(format!("another file system is mounted at {}", path.display()));
        } else if is_worktree || is_repository {
            self.depth
                .nested
                .add(&if is_worktree { path } else { path.parent().unwrap_or(path) }.to_string_lossy());
        }
        // A container leaves such folders, and half of one would stay behind.
        if metadata.is_dir()
            && metadata.uid() != geteuid().as_raw()
            && access(full, Access::WRITE_OK).is_err()
        {
            self.depth.unreadable.get_or_insert(format!(
                "{} belongs to another user, so it cannot be deleted",
                path.display()
            ));
        }

        self.depth.bytes += self.disk_use.of(metadata);
        if let Some((folder, hides_something)) = &mut self.inside {
            *hides_something |= is_mount || is_worktree || is_repository;
            if let (false, Ok(inner)) = (metadata.is_dir(), full.strip_prefix(&folder.root)) {
                folder.files.insert(inner.to_owned(), metadata.clone());
            }
        } else if metadata.is_dir() && self.is_only_ignored(path) && looks_like_a_tools(full) {
            self.inside = Some((ToolFolder { root: full.to_owned(), files: BTreeMap::new() }, false));
        } else if !metadata.is_dir() {
            self.note_if_ignored(path, metadata);
        }
        !is_mount && !is_worktree
    }

    fn note_if_ignored(&mut self, path: &Path, metadata: &Metadata) {
        let index = &self.known.index;
        let is_reported = |folder: &Path| self.changed.contains(folder) || index.submodules.contains(folder);
        if !path.starts_with(".git") && !index.tracked.contains(path) && !path.ancestors().any(is_reported) {
            let named = path.ancestors().find(|folder| self.ignored.contains(folder)).unwrap_or(path);
            *self.other_ignored.entry(named.to_string_lossy().into_owned()).or_default() += metadata.len();
        }
    }

    /// Says whether the folder is ignored as a whole or file by file, with no other file in it.
    fn is_only_ignored(&self, path: &Path) -> bool {
        (self.holding_ignored.contains(path) || path.ancestors().any(|folder| self.ignored.contains(folder)))
            && !self.holding_work.contains(path)
            && !path.as_os_str().is_empty()
            && !path.ancestors().any(|folder| self.changed.contains(folder))
    }

    fn leave_tool_folder(&mut self) {
        let Some((folder, false)) = self.inside.take() else { return };
        let name = folder.root.strip_prefix(&self.known.root).unwrap_or(&folder.root);
        let Made { files: made, scaffolding } = folder.remakeable();
        let mut disk_use = DiskUse::default();
        for path in &made {
            let metadata = &folder.files[*path];
            *self.build.entry(name.to_string_lossy().into_owned()).or_default() += disk_use.of(metadata);
            self.output.files.push((folder.root.join(path), Stamp::of(metadata)));
        }
        let made: HashSet<&Path> = made.into_iter().collect();
        if made.is_empty() {
            // It only looks like a tool's, so it is ignored data like any other.
            for metadata in folder.files.values() {
                *self.other_ignored.entry(name.to_string_lossy().into_owned()).or_default() += metadata.len();
            }
            return;
        }
        let losing_files: HashSet<&Path> = made.iter().flat_map(|path| path.ancestors()).collect();
        // Scaffolding stays too, but naming it would bury the files that a person made.
        let is_a_tools = |path: &Path| made.contains(path) || scaffolding.contains(&path);
        for (path, metadata) in folder.files.iter().filter(|(path, _)| !is_a_tools(path)) {
            // It is named by its largest folder of which nothing goes, so that the name is true of all in it.
            let stays_whole = path.ancestors().take_while(|folder| !losing_files.contains(folder)).last();
            let named = name.join(stays_whole.unwrap_or(path));
            *self.spared.entry(named.to_string_lossy().into_owned()).or_default() += disk_use.of(metadata);
        }
        self.output.folders.push(folder.root.clone());
    }

    fn finish(mut self) -> (DeepFindings, BuildOutput) {
        self.leave_tool_folder();
        let root = &self.known.root;
        let index = &self.known.index;
        let mut depth = self.depth;
        let named = |path: &PathBuf| path.to_string_lossy().into_owned();
        // A sparse checkout's files are marked too, but are not there.
        depth.hidden = index
            .hidden
            .iter()
            .filter(|path| root.join(path).symlink_metadata().is_ok())
            .map(named)
            .collect();
        let is_filled =
            |path: &&PathBuf| fs::read_dir(root.join(path)).is_ok_and(|mut inside| inside.next().is_some());
        depth.submodules = index.submodules.iter().filter(is_filled).map(named).collect();
        (depth.ignored, depth.ignored_bytes) = largest_first(self.other_ignored, |name, _| name);
        (depth.spared, depth.spared_bytes) = largest_first(self.spared, |name, _| name);
        (depth.build, depth.build_bytes) =
            largest_first(self.build, |name, bytes| format!("{name} ({})", size(bytes)));
        (depth, self.output)
    }
}

/// Returns the names, and the sum of the sizes.
fn largest_first(sizes: HashMap<String, u64>, label: fn(String, u64) -> String) -> (Sample, u64) {
    let total = sizes.values().sum();
    let mut sizes: Vec<_> = sizes.into_iter().collect();
    sizes.sort_by(|(a, a_size), (b, b_size)| b_size.cmp(a_size).then(a.cmp(b)));
    (sizes.into_iter().map(|(name, bytes)| label(name, bytes)).collect(), total)
}
