//! Converting between this machine's paths and those that are stored or sent.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crewdeck_model::path::HostPath;

pub fn host_path(path: &Path) -> HostPath {
    HostPath::from_bytes(path.as_os_str().as_bytes())
}

pub fn local_path(path: &HostPath) -> PathBuf {
    path_from(&path.to_bytes())
}

pub fn path_from(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}
