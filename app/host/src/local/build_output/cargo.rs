//! Cargo's `target`. It names what it builds by a hash, and writes that hash's fingerprint last.

use std::collections::HashMap;
use std::path::Path;

use super::{Made, ToolFolder, modified, name_of};

/// What a finished program or library can end in. Its list of sources, `NAME.d`, is beside it.
const PRODUCTS: [&str; 6] = ["", "rlib", "so", "dylib", "a", "wasm"];

pub(super) fn artifacts(target: &ToolFolder) -> Made<'_> {
    let mut made = Made::default();
    for lock in target.paths().filter(|path| name_of(path) == ".cargo-lock") {
        add_profile(target, lock.parent().unwrap_or(lock), &mut made);
    }
    if !made.files.is_empty() {
        let is_cargos = |path: &&Path| match name_of(path) {
            "CACHEDIR.TAG" | ".rustc_info.json" => true,
            name => name.starts_with(".cargo-") && name.ends_with("lock"),
        };
        made.scaffolding.extend(target.paths().filter(is_cargos));
    }
    made
}

/// `profile` is a folder such as `debug`.
fn add_profile<'a>(target: &'a ToolFolder, profile: &Path, made: &mut Made<'a>) {
    let mut built_at = HashMap::<&str, i128>::new();
    let mut fingerprints = Vec::new();
    for (path, metadata) in target.below(&profile.join(".fingerprint")) {
        if let Some(hash) = path.parent().and_then(|unit| hash_of(name_of(unit))) {
            let at = built_at.entry(hash).or_default();
            *at = modified(metadata).max(*at);
            fingerprints.push(path);
        }
    }
    let Some(last_build) = built_at.values().copied().max() else { return };
    for (path, metadata) in target.below(profile) {
        let inside = path.strip_prefix(profile).unwrap_or(path);
        let parts: Vec<_> = inside.iter().map(|part| part.to_str().unwrap_or_default()).collect();
        let of_unit = |name| built_at.get(hash_of(name)?).copied();
        let sources = target.get(path.with_extension("d")).map(|(path, _)| path);
        let is_product =
            sources.is_some() && PRODUCTS.iter().any(|end| path.extension().unwrap_or_default() == *end);
        let written_by = match parts[..] {
            ["build", unit, _, ..] => of_unit(unit),
            ["incremental", _, session, ..] if session.starts_with("s-") => Some(last_build),
            ["deps" | "examples", file] if of_unit(file).is_some() => of_unit(file),
            ["examples", _] | [_] if is_product => Some(last_build),
            _ => None,
        };
        if written_by.is_some_and(|at| modified(metadata) <= at) {
            made.files.push(path);
            if is_product {
                made.files.extend(sources);
            }
        }
    }
    made.files.extend(fingerprints);
}

/// Returns the hash in a name such as `libserde-0123456789abcdef.rlib`, if rustc could have given that name.
fn hash_of(name: &str) -> Option<&str> {
    let (stem, ending) = name.split_once('.').unwrap_or((name, ""));
    let (_, hash) = stem.rsplit_once('-')?;
    let is_rustcs = PRODUCTS.contains(&ending)
        || ["d", "rmeta", "dwp"].contains(&ending)
        || ending.ends_with(".rcgu.o")
        || ending.ends_with(".rcgu.dwo");
    (is_rustcs && hash.len() == 16 && hash.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(hash)
}
