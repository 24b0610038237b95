//! One walk through a worktree's files, which sees what `git status` does not. No link is followed.

use std::collections::{HashMap, HashSet};
use std::fs::{self, Metadata};
use std::io::{ErrorKind, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crewdeck_model::reclaim::Depth;
use rustix::fs::{Access, access};
use rustix::process::geteuid;
use walkdir::WalkDir;

use super::porcelain::{Index, Status};

const CACHE_SIGNATURE: &[u8] = b"Signature: 8a477f597d28d172789f06886806bc55";
const VENV_PARTS: [&str; 9] =
    ["bin", "include", "lib", "lib64", "share", "pyvenv.cfg", ".gitignore", ".lock", "CACHEDIR.TAG"];

/// What git says of the worktree.
pub struct Known {
    pub root: PathBuf,
    pub index: Index,
    pub status: Status,
    pub other_worktrees: HashSet<PathBuf>,
}

/// Paths from the worktree's root.
#[derive(Default)]
pub struct Files {
    /// Every file and link that git could not give back, build output aside.
    pub to_save: Vec<PathBuf>,
    /// The mode of every file and folder, build output aside, parents first. True for a folder.
    pub modes: Vec<(PathBuf, u32, bool)>,
    /// Folders of nothing but build output.
    pub build: Vec<PathBuf>,
}

pub fn walk(known: &Known) -> (Depth, Files) {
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

struct Walker<'a> {
    known: &'a Known,
    changed: HashSet<&'a Path>,
    ignored: HashSet<&'a Path>,
    /// Folders with a tracked or an untracked file somewhere below.
    holding_work: HashSet<&'a Path>,
    holding_ignored: HashSet<&'a Path>,
    device: Option<u64>,
    counted: HashSet<u64>,
    /// Each build folder with its size, and whether it hides a repository or a mount.
    build: Vec<(PathBuf, u64, bool)>,
    /// The size of what would be saved, by the first part of its path.
    to_save: HashMap<String, u64>,
    depth: Depth,
    files: Files,
}

impl<'a> Walker<'a> {
    fn new(known: &'a Known) -> Self {
        let (changed, ignored) = (&known.status.changed, &known.status.ignored);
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
            counted: HashSet::new(),
            build: Vec::new(),
            to_save: HashMap::new(),
            depth: Depth::default(),
            files: Files::default(),
        }
    }

    /// False for a folder that is not to be entered.
    fn visit(&mut self, full: &Path, metadata: &Metadata) -> bool {
        let path = full.strip_prefix(&self.known.root).unwrap_or(full);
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

        // Allocated blocks, each file once however many names it has.
        let is_first_name = metadata.is_dir() || metadata.nlink() == 1 || self.counted.insert(metadata.ino());
        let bytes = if is_first_name { metadata.blocks() * 512 } else { 0 };
        self.depth.bytes += bytes;
        if self.build.last().is_none_or(|(folder, ..)| !path.starts_with(folder)) {
            if !(metadata.is_dir() && self.is_build_output(full, path)) {
                self.note_source(path, metadata);
                return !is_mount && !is_worktree;
            }
            self.build.push((path.to_owned(), 0, false));
        }
        if let Some((_, size, hides_something)) = self.build.last_mut() {
            *size += bytes;
            *hides_something |= is_mount || is_worktree || is_repository;
        }
        !is_mount && !is_worktree
    }

    fn note_source(&mut self, path: &Path, metadata: &Metadata) {
        // Sockets and pipes hold no data.
        if path.starts_with(".git") || !(metadata.is_dir() || metadata.is_file() || metadata.is_symlink()) {
            return;
        }
        if !metadata.is_symlink() {
            self.files.modes.push((path.to_owned(), metadata.mode() & 0o7777, metadata.is_dir()));
        }
        let index = &self.known.index;
        let is_reported = |folder: &Path| self.changed.contains(folder) || index.submodules.contains(folder);
        if !metadata.is_dir() && !index.tracked.contains(path) && !path.ancestors().any(is_reported) {
            if metadata.is_file() && access(self.known.root.join(path), Access::READ_OK).is_err() {
                self.depth
                    .unreadable
                    .get_or_insert(format!("{} cannot be read, so it cannot be saved", path.display()));
            }
            self.files.to_save.push(path.to_owned());
            let named = path.ancestors().find(|folder| self.ignored.contains(folder)).unwrap_or(path);
            *self.to_save.entry(named.to_string_lossy().into_owned()).or_default() += metadata.len();
        }
    }

    /// Ignored as a whole or file by file, with no other file in it, and known to be made by a build.
    fn is_build_output(&self, full: &Path, path: &Path) -> bool {
        let is_ignored = self.holding_ignored.contains(path)
            || path.ancestors().any(|folder| self.ignored.contains(folder));
        if !is_ignored
            || self.holding_work.contains(path)
            || path.as_os_str().is_empty()
            || path.ancestors().any(|folder| self.changed.contains(folder))
        {
            return false;
        }
        match path.file_name().and_then(|name| name.to_str()) {
            Some("node_modules" | ".venv" | "__pycache__") => true,
            // Anything can be called that, so it needs its build tool's file beside it.
            Some("target")
                if ["Cargo.toml", "pom.xml", "build.sbt"]
                    .iter()
                    .any(|file| full.with_file_name(file).is_file()) =>
            {
                true
            }
            // `python -m venv env` is often run on a folder that has other things in it.
            _ if full.join("pyvenv.cfg").is_file() => fs::read_dir(full).is_ok_and(|mut inside| {
                inside.all(|entry| {
                    entry.is_ok_and(|entry| VENV_PARTS.iter().any(|part| entry.file_name() == *part))
                })
            }),
            _ => is_tagged_as_cache(full),
        }
    }

    fn finish(mut self) -> (Depth, Files) {
        let (root, index) = (&self.known.root, &self.known.index);
        let named = |path: &PathBuf| path.to_string_lossy().into_owned();
        // A sparse checkout's files are marked too, but are not there.
        self.depth.hidden = index
            .hidden
            .iter()
            .filter(|path| root.join(path).symlink_metadata().is_ok())
            .map(named)
            .collect();
        self.depth.submodules = index
            .submodules
            .iter()
            .filter(|path| fs::read_dir(root.join(path)).is_ok_and(|mut inside| inside.next().is_some()))
            .map(named)
            .collect();

        let mut largest_first = Vec::from_iter(self.to_save);
        largest_first.sort_by(|(a, a_size), (b, b_size)| b_size.cmp(a_size).then(a.cmp(b)));
        self.depth.ignored_bytes = largest_first.iter().map(|(_, size)| size).sum();
        self.depth.ignored = largest_first.iter().map(|(name, _)| name).collect();
        for (folder, size, _) in self.build.into_iter().filter(|(.., hides_something)| !hides_something) {
            self.depth.build.add(&named(&folder));
            self.depth.build_bytes += size;
            self.files.build.push(folder);
        }
        (self.depth, self.files)
    }
}

/// See https://bford.info/cachedir.
fn is_tagged_as_cache(folder: &Path) -> bool {
    let (tag, mut start) = (folder.join("CACHEDIR.TAG"), [0; CACHE_SIGNATURE.len()]);
    tag.symlink_metadata().is_ok_and(|tag| tag.is_file())
        && fs::File::open(tag).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == CACHE_SIGNATURE
}
