//! Which files a known tool made, and can make again. A folder's name or a cache tag proves nothing:
//! each file must be in its tool's own records or layout, and unchanged since.

mod cargo;
mod node;
mod python;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{File, Metadata};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

const CACHE_SIGNATURE: &[u8] = b"Signature: 8a477f597d28d172789f06886806bc55";
const CLASS_SIGNATURE: &[u8] = b"\xca\xfe\xba\xbe";

/// An ignored folder that looks like a tool's.
pub struct ToolFolder {
    pub root: PathBuf,
    /// Every file and link, by its path from the root.
    pub files: BTreeMap<PathBuf, Metadata>,
}

/// What tools account for.
#[derive(Default)]
pub struct Made<'a> {
    pub files: Vec<&'a Path>,
    /// What marks the folder as the tool's or keeps it ignored. It goes only if nothing else stays.
    pub scaffolding: Vec<&'a Path>,
}

/// Says whether the folder is worth a closer look.
pub fn looks_like_a_tools(folder: &Path) -> bool {
    match folder.file_name().and_then(|name| name.to_str()) {
        Some("node_modules" | ".venv" | "__pycache__") => true,
        Some("target") if is_beside(folder, &["Cargo.toml", "pom.xml", "build.sbt"]) => true,
        _ => {
            folder.join("pyvenv.cfg").is_file() || starts_with(&folder.join("CACHEDIR.TAG"), CACHE_SIGNATURE)
        }
    }
}

impl ToolFolder {
    /// Returns the files that can be made again, with the records that prove it last, and the scaffolding that stays.
    pub fn remakeable(&self) -> Made<'_> {
        let tools = [
            self.classes(),
            python::bytecode(self),
            python::packages(self),
            node::packages(self),
            cargo::artifacts(self),
        ];
        let mut seen = BTreeSet::new();
        let mut files: Vec<_> =
            tools.iter().flat_map(|tool| &tool.files).copied().filter(|path| seen.insert(*path)).collect();
        let mut scaffolding: Vec<_> = tools
            .iter()
            .flat_map(|tool| &tool.scaffolding)
            .copied()
            .filter(|path| seen.insert(*path))
            .collect();
        if seen.len() == self.files.len() {
            files.append(&mut scaffolding);
        }
        Made { files, scaffolding }
    }

    /// Maven's and sbt's compiled classes.
    fn classes(&self) -> Made<'_> {
        if !is_beside(&self.root, &["pom.xml", "build.sbt"]) {
            return Made::default();
        }
        let is_class = |path: &&Path| {
            path.extension().is_some_and(|extension| extension == "class")
                && path.iter().any(|part| part == "classes" || part == "test-classes")
                && starts_with(&self.root.join(path), CLASS_SIGNATURE)
        };
        Made { files: self.paths().filter(is_class).collect(), ..Made::default() }
    }

    fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.keys().map(PathBuf::as_path)
    }

    fn get(&self, path: impl AsRef<Path>) -> Option<(&Path, &Metadata)> {
        self.files.get_key_value(path.as_ref()).map(|(path, metadata)| (path.as_path(), metadata))
    }

    fn below<'a>(&'a self, folder: &Path) -> impl Iterator<Item = (&'a Path, &'a Metadata)> + use<'a> {
        let folder = folder.to_owned();
        let from_there =
            self.files.range(folder.clone()..).map(|(path, metadata)| (path.as_path(), metadata));
        from_there.take_while(move |(path, _)| path.starts_with(&folder))
    }
}

fn is_beside(folder: &Path, files: &[&str]) -> bool {
    files.iter().any(|file| folder.with_file_name(file).is_file())
}

fn starts_with(file: &Path, signature: &[u8]) -> bool {
    let mut start = vec![0; signature.len()];
    // Opening a pipe would wait for ever.
    file.symlink_metadata().is_ok_and(|found| found.is_file())
        && File::open(file).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == signature
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// Returns nanoseconds since 1970.
fn modified(metadata: &Metadata) -> i128 {
    i128::from(metadata.mtime()) * 1_000_000_000 + i128::from(metadata.mtime_nsec())
}

/// Says whether these times, in nanoseconds, follow each other with no longer pause than this.
fn is_one_burst(times: impl Iterator<Item = i128>, longest_pause: std::time::Duration) -> bool {
    let times: Vec<_> = BTreeSet::from_iter(times).into_iter().collect();
    times.windows(2).all(|two| (two[1] - two[0]).unsigned_abs() <= longest_pause.as_nanos())
}
