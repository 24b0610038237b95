//! Python's bytecode, and a virtual environment's packages, whose `RECORD` lists each of their files.

use std::fs::{self, File, Metadata};
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use sha2::{Digest, Sha256};

use super::{Made, ToolFolder, is_one_burst, modified, name_of};
use crate::local::entry::without_dots;

const SCAFFOLDING: [&str; 5] = ["pyvenv.cfg", ".gitignore", ".lock", "CACHEDIR.TAG", "lib64"];
/// People add their own variables to `activate`, which then no longer has its siblings' time.
const SCRIPTS_ARE_WRITTEN_WITHIN: Duration = Duration::from_millis(20);

/// Returns the compiled files whose sources are there to compile again.
pub(super) fn bytecode(folder: &ToolFolder) -> Made<'_> {
    let has_source = |path: &&Path| {
        let full = folder.root.join(path);
        let name = name_of(path);
        let cache = full.parent().filter(|cache| name_of(cache) == "__pycache__");
        let module = name.strip_suffix(".pyc").and_then(|name| Some(name.split_once('.')?.0));
        cache
            .zip(module)
            .is_some_and(|(cache, module)| cache.with_file_name(format!("{module}.py")).is_file())
    };
    Made { files: folder.paths().filter(has_source).collect(), ..Made::default() }
}

pub(super) fn packages(venv: &ToolFolder) -> Made<'_> {
    let mut made = Made::default();
    if venv.get("pyvenv.cfg").is_none() {
        return made;
    }
    let is_record = |path: &Path| {
        name_of(path) == "RECORD"
            && path.parent().is_some_and(|info| name_of(info).ends_with(".dist-info"))
            && path.ancestors().nth(2).is_some_and(|packages| name_of(packages) == "site-packages")
    };
    for (record, installed) in venv.files.iter().filter(|(path, _)| is_record(path)) {
        made.files.extend(untouched_package(venv, record, installed).into_iter().flatten());
    }
    made.scaffolding = scaffolding(venv);
    made
}

/// Returns `None` if one file has changed: the package then stays whole, or the next install would write
/// over that file.
fn untouched_package<'a>(
    venv: &'a ToolFolder,
    record: &'a Path,
    installed: &Metadata,
) -> Option<Vec<&'a Path>> {
    let packages = record.ancestors().nth(2)?;
    let mut files = Vec::new();
    for line in fs::read_to_string(venv.root.join(record)).ok()?.lines() {
        let mut fields = line.rsplitn(3, ',');
        let (Some(size), Some(hash), Some(name)) = (fields.next(), fields.next(), fields.next()) else {
            continue;
        };
        let full = without_dots(&venv.root.join(packages).join(name.trim_matches('"')));
        let Some((path, metadata)) = full.strip_prefix(&venv.root).ok().and_then(|path| venv.get(path))
        else {
            continue;
        };
        let Some(hash) = hash.strip_prefix("sha256=") else { continue };
        // As for git, a file of the right size that is no newer than its record needs no reading.
        let is_as_installed = size.parse() == Ok(metadata.len())
            && (modified(metadata) <= modified(installed) || metadata.is_file() && sha256(&full)? == hash);
        files.push(is_as_installed.then_some(path)?);
    }
    files.push(record);
    Some(files)
}

fn sha256(file: &Path) -> Option<String> {
    let mut file = File::open(file).ok()?;
    let mut hasher = Sha256::new();
    let mut buffer = vec![0; 1 << 16];
    loop {
        match file.read(&mut buffer).ok()? {
            0 => return Some(URL_SAFE_NO_PAD.encode(hasher.finalize())),
            count => hasher.update(&buffer[..count]),
        }
    }
}

/// Returns what `python -m venv`, virtualenv and uv put into a new environment.
fn scaffolding(venv: &ToolFolder) -> Vec<&Path> {
    let is_script = |path: &Path| {
        let name = name_of(path).to_lowercase();
        matches!(name.split('.').next(), Some("activate" | "activate_this"))
            || ["deactivate.bat", "pydoc.bat"].contains(&&*name)
    };
    let scripts: Vec<_> = venv.below(Path::new("bin")).filter(|(path, _)| is_script(path)).collect();
    if !is_one_burst(scripts.iter().map(|(_, metadata)| modified(metadata)), SCRIPTS_ARE_WRITTEN_WITHIN) {
        return Vec::new();
    }
    let interpreters = venv.below(Path::new("bin")).filter(|(_, metadata)| metadata.is_symlink());
    let hooks = venv.paths().filter(|path| matches!(name_of(path), "_virtualenv.py" | "_virtualenv.pth"));
    let own = SCAFFOLDING.iter().filter_map(|file| venv.get(file));
    scripts.into_iter().chain(interpreters).chain(own).map(|(path, _)| path).chain(hooks).collect()
}
