//! Freeing takes what a known tool made in its own layout, and leaves all else in the same folders.

use std::time::{Duration, SystemTime};

use super::*;
use crate::rig::EachWorker;

const TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n";
const HAND_MADE: [&str; 9] = [
    ".venv/.env",
    ".venv/lib/python3.12/site-packages/my_helper.py",
    "data/experiment.ipynb",
    "node_modules/NOTES.md",
    "node_modules/my-fork/index.js",
    "src/__pycache__/only_copy.cpython-312.pyc",
    "target/criterion/baseline.json",
    "target/debug/perf.data",
    "target/notes.md",
];
const TOOL_MADE: [&str; 4] = [
    ".venv/lib/python3.12/site-packages/six.py",
    "node_modules/left-pad/index.js",
    "src/__pycache__/app.cpython-312.pyc",
    "target/debug/sample",
];

/// A worktree that Cargo has really built, with npm's and pip's files as those leave them.
async fn built() -> Scene {
    let scene = Scene::new().await;
    let tree = &scene.tree;
    tree.write("Cargo.toml", "[package]\nname = \"sample\"\nedition = \"2021\"\n[workspace]\n").unwrap();
    tree.write("src/main.rs", "fn main() {}").unwrap();
    tree.write("src/app.py", "").unwrap();
    let mut cargo = std::process::Command::new(env!("CARGO"));
    cargo.args(["build", "--quiet", "--offline", "--target-dir", "target"]).current_dir(&tree.path);
    assert!(cargo.status().unwrap().success());
    tree.commit(".gitignore", "target/\nnode_modules/\n.venv/\n__pycache__/\ndata/\n").unwrap();
    tree.git(["push", "--quiet"]).unwrap();

    ["left-pad", "patched"].iter().for_each(|name| tree.install_package(name, "installed").unwrap());
    tree.write("src/__pycache__/app.cpython-312.pyc", "compiled").unwrap();
    tree.write(".venv/pyvenv.cfg", "").unwrap();
    for name in ["six", "patched"] {
        let packages = ".venv/lib/python3.12/site-packages";
        tree.write(&format!("{packages}/{name}.py"), "installed").unwrap();
        let record = format!("{name}.py,sha256=ABrLSBMvvS1RTUgUlwVt9uk1DUGNOPKK0zoNVOwU-3Q,9\n");
        tree.write(&format!("{packages}/{name}-1.0.dist-info/RECORD"), record).unwrap();
    }
    tree.write("data/CACHEDIR.TAG", TAG).unwrap();
    HAND_MADE.iter().for_each(|file| tree.write(file, "by hand").unwrap());
    for file in ["node_modules/patched/index.js", ".venv/lib/python3.12/site-packages/patched.py"] {
        tree.write(file, "corrected").unwrap();
        let edited = fs::File::open(tree.path.join(file)).unwrap();
        edited.set_modified(SystemTime::now() + Duration::from_secs(1)).unwrap();
    }
    scene
}

fn assert_only_tools_files_went(tree: &Checkout) {
    let read = |file: &str| fs::read_to_string(tree.path.join(file)).ok();
    assert_eq!(HAND_MADE.map(read), HAND_MADE.map(|_| Some("by hand".to_owned())));
    assert_eq!(TOOL_MADE.map(|file| tree.path.join(file).exists()), [false; 4]);
    for file in ["node_modules/patched/index.js", ".venv/lib/python3.12/site-packages/patched.py"] {
        assert_eq!(read(file).as_deref(), Some("corrected"), "{file}");
    }
    assert_eq!(tree.git(["status", "--short"]).unwrap(), "");
}

#[tokio::test]
async fn freeing_build_output_names_what_goes_and_what_stays() {
    let scene = built().await;
    let ids = [scene.id.clone()];
    let preview = scene.rig.engine.inspected_afresh(&scene.rig.admin, &ids).await.unwrap();
    let depth = preview[0].worktree.depth.as_ref().unwrap();
    let mut folders: Vec<_> = depth.build.names.iter().map(|name| name.split(" (").next().unwrap()).collect();
    folders.sort_unstable();
    assert_eq!(folders, [".venv", "node_modules", "src/__pycache__", "target"]);
    // These are the hand-made files outside `data`, the two patched packages, and pip's record of one.
    assert_eq!(depth.spared.count, 11, "{:?}", depth.spared);
    for name in [".venv/.env", "node_modules/my-fork", "target/criterion"] {
        assert!(depth.spared.names.contains(&name.to_owned()), "{:?}", depth.spared);
    }
    assert_eq!(depth.ignored.names, ["data"]);

    let after = scene.act(Action::FreeBuildOutput).await.unwrap().worktree.depth.unwrap();
    assert_only_tools_files_went(&scene.tree);
    assert_eq!(after.build_bytes, 0);
}

#[tokio::test]
async fn a_reclaim_gives_back_all_that_no_tool_made() {
    let scene = built().await;
    scene.act(Action::Reclaim).await.unwrap();
    scene.act(Action::Restore).await.unwrap();
    assert_only_tools_files_went(&scene.tree);
}

#[tokio::test]
async fn a_copy_beside_cargos_artifact_stays_though_it_is_older_than_the_build() {
    let scene = built().await;
    let deps = fs::read_dir(scene.tree.path.join("target/debug/deps")).unwrap();
    let copy = deps.flatten().next().unwrap().path().with_extension("baseline");
    fs::File::create(&copy).unwrap().set_modified(SystemTime::now() - Duration::from_secs(600)).unwrap();
    scene.act(Action::FreeBuildOutput).await.unwrap();
    assert_eq!(fs::read_dir(copy.parent().unwrap()).unwrap().count(), 1);
    assert!(copy.exists());
}

#[tokio::test]
async fn a_package_of_pnpm_goes_only_if_its_store_has_every_file() {
    use sha2::Digest;
    let scene = Scene::new().await;
    let store = Checkout { path: scene.rig.root.join("store") };
    let digest = hex::encode(sha2::Sha512::digest("installed"));
    store.write(&format!("files/{}/{}", &digest[..2], &digest[2..]), "installed").unwrap();
    let file = |name: &str| format!("node_modules/.pnpm/{name}@1.0.0/node_modules/{name}/package.json");
    scene.tree.write(&file("plain"), "installed").unwrap();
    scene.tree.write(&file("edited"), "corrected before the next install").unwrap();
    scene.tree.write("node_modules/.modules.yaml", format!("storeDir: {}\n", store.path.display())).unwrap();
    scene.act(Action::FreeBuildOutput).await.unwrap();
    assert_eq!(["plain", "edited"].map(|name| scene.tree.path.join(file(name)).exists()), [false, true]);
}

#[tokio::test]
async fn a_cache_tag_does_not_hide_data_from_the_guard() {
    let scene = Scene::new().await;
    scene.tree.commit(".gitignore", "data/\n").unwrap();
    scene.tree.git(["push", "--quiet"]).unwrap();
    scene.tree.write("data/CACHEDIR.TAG", TAG).unwrap();
    sparse_file(&scene.tree, "data/results.bin", 101 << 20);
    assert_eq!(refusal(scene.act(Action::Reclaim).await), ["ignored_files"]);
}

#[tokio::test]
async fn a_refresh_has_sizes_measured_again() {
    let scene = built().await;
    let rig = &scene.rig;
    let size = async || {
        rig.worktrees().await.into_iter().find(|worktree| worktree.id == scene.id).unwrap().bytes().unwrap()
    };
    rig.engine.inspect_due().await.unwrap();
    let before = size().await;
    fs::write(scene.tree.path.join("node_modules/large"), vec![1; 1 << 20]).unwrap();
    rig.advance(crewdeck_model::TimeDelta::seconds(11));
    rig.refresh().await;
    rig.engine.inspect_due().await.unwrap();
    assert!(size().await >= before + (1 << 20));
}
