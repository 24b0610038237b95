//! `node_modules`, as npm, pnpm and Yarn fill it. None lists a package's files, but each unpacks a
//! package in one go, and writes a record when the install is over.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Made, ToolFolder, is_beside, is_one_burst, modified, name_of, starts_with};

const NPM_RECORD: &str = ".package-lock.json";
const RECORDS: [&str; 4] = [NPM_RECORD, ".modules.yaml", ".yarn-integrity", ".yarn-state.yml"];
/// A file that was written this much later than the rest of its package is not from the install.
const UNPACKING_PAUSES: Duration = Duration::from_secs(3);

#[derive(Deserialize)]
struct NpmRecord {
    packages: BTreeMap<PathBuf, IgnoredAny>,
}

pub(super) fn packages(folder: &ToolFolder) -> Made<'_> {
    let records = RECORDS.iter().filter_map(|record| folder.get(record));
    let Some((record, installed)) = records.clone().max_by_key(|(_, metadata)| modified(metadata)) else {
        return Made::default();
    };
    if !is_beside(&folder.root, &["package.json"]) {
        return Made::default();
    }
    let listed = (record == NPM_RECORD).then(|| listed_by_npm(&folder.root.join(record)));
    let (mut packages, mut made) = (BTreeMap::<_, Vec<_>>::new(), Made::default());
    for (path, metadata) in &folder.files {
        if is_link_or_shim(&folder.root, path, metadata) {
            made.files.push(path);
        } else if let Some(package) = package_of(path) {
            packages.entry(package).or_default().push((path.as_path(), metadata));
        }
    }
    // A package with one changed file stays whole, or the next install would write over that file.
    for (package, files) in packages {
        let is_installed = folder.get(package.join("package.json")).is_some()
            && listed.as_ref().is_none_or(|listed| listed.contains(package));
        if is_installed && is_untouched(files.iter().map(|(_, metadata)| *metadata), installed) {
            made.files.extend(files.iter().map(|(path, _)| path));
        }
    }
    // With its record in place, a package manager would take the missing packages for installed.
    if !made.files.is_empty() {
        let of_pnpm = [".pnpm/lock.yaml", ".pnpm-workspace-state.json", ".pnpm-workspace-state-v1.json"];
        made.files
            .extend(of_pnpm.iter().filter_map(|file| folder.get(file)).chain(records).map(|(path, _)| path));
    }
    made
}

fn listed_by_npm(record: &Path) -> BTreeSet<PathBuf> {
    let record = fs::read(record).ok().and_then(|text| serde_json::from_slice::<NpmRecord>(&text).ok());
    let packages = record.into_iter().flat_map(|record| record.packages.into_keys());
    packages.filter_map(|path| Some(path.strip_prefix("node_modules").ok()?.to_owned())).collect()
}

/// Returns the innermost folder that stands where a package would: `NAME` or `@SCOPE/NAME`.
fn package_of(file: &Path) -> Option<&Path> {
    let holds_packages = |folder: &Path| matches!(name_of(folder), "" | "node_modules");
    file.ancestors().skip(1).find(|folder| {
        let scope = folder.parent().filter(|parent| name_of(parent).starts_with('@'));
        !name_of(folder).starts_with('@') && scope.unwrap_or(folder).parent().is_some_and(holds_packages)
    })
}

fn is_untouched<'a>(files: impl Iterator<Item = &'a Metadata> + Clone, installed: &Metadata) -> bool {
    // A file that is linked from pnpm's store has the store's times, and others change its ctime.
    let own = files.clone().filter(|file| file.nlink() == 1);
    // An old file that was moved or copied in has an old mtime, but a new ctime.
    let changed = |file: &Metadata| (file.ctime(), file.ctime_nsec());
    let written = |file: &Metadata| {
        let born = file.created().ok().and_then(|at| at.duration_since(UNIX_EPOCH).ok());
        modified(file).max(born.map_or(0, |since| since.as_nanos() as i128))
    };
    files.into_iter().all(|file| modified(file) <= modified(installed))
        && own.clone().all(|file| changed(file) <= changed(installed))
        && is_one_burst(own.map(written), UNPACKING_PAUSES)
}

/// Says whether it is one of the commands in `.bin`, or one of pnpm's links between packages.
fn is_link_or_shim(root: &Path, path: &Path, metadata: &Metadata) -> bool {
    let is_command = path.parent().is_some_and(|folder| name_of(folder) == ".bin");
    if !metadata.is_symlink() {
        return is_command && starts_with(&root.join(path), b"#!/bin/sh\nbasedir=");
    }
    fs::read_link(root.join(path)).is_ok_and(|target| {
        target.is_relative() && (is_command || path.iter().chain(&target).any(|part| part == ".pnpm"))
    })
}
