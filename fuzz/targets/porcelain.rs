//! git's machine formats: no output makes a parser panic, and any name comes out as it went in.
#![no_main]

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use crewdeck_host::porcelain;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    as_output(bytes);
    let name = bytes.split(|byte| *byte == 0).next().unwrap_or_default();
    as_path(name);
    as_setting(&String::from_utf8_lossy(name));
});

fn path_from(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

fn as_output(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    porcelain::worktrees(bytes);
    porcelain::status(bytes);
    porcelain::settings(&text).for_each(drop);
    porcelain::remotes(&text).for_each(drop);
    let index = porcelain::index(bytes);
    assert!(index.hidden.iter().chain(&index.submodules).all(|path| index.tracked.contains(path)));
    if let Some(head) = text.lines().next().and_then(|line| line.split(' ').next()) {
        let reached = porcelain::Graph::new(&text).reached_from(head) as usize;
        assert!((1..=text.lines().count()).contains(&reached));
    }
}

fn as_path(name: &[u8]) {
    let records = |starts: &[&str]| -> Vec<u8> {
        starts.iter().flat_map(|start| [start.as_bytes(), name, b"\0"].concat()).collect()
    };
    let paths = |count| vec![path_from(name); count];

    let listed = porcelain::worktrees(&records(&["worktree ", "locked ", "worktree "]));
    assert_eq!(listed.iter().map(|tree| tree.lock.is_some()).collect::<Vec<_>>(), [true, false]);
    assert_eq!(listed.into_iter().map(|tree| tree.path).collect::<Vec<_>>(), paths(2));

    let status = porcelain::status(&records(&[
        "1 .M N... 100644 100644 100644 aa aa ",
        "2 R. N... 100644 100644 100644 aa aa R100 ",
        // The path that it was renamed from.
        "",
        "u UU N... 100644 100644 100644 100644 aa bb cc ",
        "? ",
        "! ",
    ]));
    assert_eq!((status.changed, status.ignored), (paths(4), paths(1)));

    let index = porcelain::index(&records(&["H 100644 aa 0\t", "S 100644 aa 0\t"]));
    assert_eq!((index.tracked.into_iter().collect::<Vec<_>>(), index.hidden), (paths(1), paths(1)));
    assert!(index.submodules.is_empty());
}

fn as_setting(value: &str) {
    let config = format!("core.bare\0remote.origin.url\n{value}\0");
    assert_eq!(porcelain::settings(&config).collect::<Vec<_>>(), [("remote.origin.url", value)]);

    if !value.contains('\n') && !value.contains(" (") {
        let listing = format!("origin\t{value} (fetch) [blob:none]\norigin\t{value} (push)\n");
        assert_eq!(porcelain::remotes(&listing).collect::<Vec<_>>(), [("origin", value); 2]);
    }
}
