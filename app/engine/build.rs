//! Hashes the source of the rules that the stored board follows. A store that another hash wrote has its
//! board made anew at start, so nobody has to remember that when they change a rule.

use std::hash::{DefaultHasher, Hash, Hasher};

use walkdir::WalkDir;

fn main() -> std::io::Result<()> {
    let mut hasher = DefaultHasher::new();
    for folder in ["../model/src", "src/store"] {
        println!("cargo::rerun-if-changed={folder}");
        for entry in WalkDir::new(folder).sort_by_file_name() {
            let entry = entry?;
            if entry.file_type().is_file() {
                std::fs::read(entry.path())?.hash(&mut hasher);
            }
        }
    }
    println!("cargo::rustc-env=RULES_VERSION={:x}", hasher.finish());
    Ok(())
}
