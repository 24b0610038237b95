//! `node_modules`, as npm, pnpm and Yarn fill it. None lists a package's files, but each unpacks a
//! package in one go, and writes a record when the install is over. pnpm's store also has each file's digest.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use serde::Deserialize;
use serde::de::IgnoredAny;
use sha2::{Digest, Sha512};

use super::{Made, ToolFolder, is_beside, is_one_burst, modified, name_of, starts_with};

const NPM_RECORD: &str = ".package-lock.json";
const PNPM_RECORD: &str = ".modules.yaml";
/// A larger file is not read, so its package stays.
const LARGEST_HASHED: u64 = 512 << 20;
const RECORDS: [&str; 4] = [NPM_RECORD, PNPM_RECORD, ".yarn-integrity", ".yarn-state.yml"];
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
    let store = pnpm_store(&folder.root);
    let mut packages = BTreeMap::<_, Vec<_>>::new();
    let mut made = Made::default();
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
        let is_untouched = || {
            if package.starts_with(".pnpm") || files.iter().any(|(_, file)| file.nlink() > 1) {
                // A file that is linked from a store has the store's times, which say nothing of this install.
                let Some(store) = &store else { return false };
                return files.iter().all(|(path, file)| is_in_store(store, &folder.root.join(path), file));
            }
            dates_from_install(files.iter().map(|(_, file)| *file), installed)
        };
        if is_installed && is_untouched() {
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

fn dates_from_install<'a>(files: impl Iterator<Item = &'a Metadata> + Clone, record: &Metadata) -> bool {
    // An old file that was moved or copied in has an old mtime, but a new ctime.
    let changed = |file: &Metadata| (file.ctime(), file.ctime_nsec());
    let is_older = |file: &Metadata| modified(file) <= modified(record) && changed(file) <= changed(record);
    let written = files.clone().map(|file| modified(file).max(born(file)));
    // Later installs write over the record, but its birth still tells when the first one ended.
    let is_from_first_install = |at: i128| at <= born(record);
    let outlasts_its_install =
        written.clone().any(is_from_first_install) && !written.clone().all(is_from_first_install);
    files.into_iter().all(is_older) && !outlasts_its_install && is_one_burst(written, UNPACKING_PAUSES)
}

/// Returns nanoseconds since 1970, or 0 where the file system does not keep them.
fn born(file: &Metadata) -> i128 {
    let since = file.created().ok().and_then(|at| at.duration_since(UNIX_EPOCH).ok());
    since.map_or(0, |since| since.as_nanos() as i128)
}

/// Returns the folder that pnpm's record names. The record is YAML or JSON, with one key on a line.
fn pnpm_store(node_modules: &Path) -> Option<PathBuf> {
    let record = fs::read_to_string(node_modules.join(PNPM_RECORD)).ok()?;
    let line = record.lines().find(|line| line.trim_start_matches([' ', '"']).starts_with("storeDir"))?;
    Some(line.split_once(':')?.1.trim_matches([' ', '"', '\'', ',']).into())
}

/// Says whether the store has these very bytes, which it names by their digest.
fn is_in_store(store: &Path, path: &Path, file: &Metadata) -> bool {
    if !file.is_file() || file.len() > LARGEST_HASHED {
        return false;
    }
    let Ok(bytes) = fs::read(path) else { return false };
    let digest = hex::encode(Sha512::digest(bytes));
    let (folder, name) = digest.split_at(2);
    let stored = store.join("files").join(folder);
    stored.join(name).is_file() || stored.join(format!("{name}-exec")).is_file()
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
