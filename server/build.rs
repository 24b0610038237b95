//! Builds the browser code and the style sheet, and writes the table that embeds them. This is why a
//! plain `cargo build` gives one whole binary.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::write::GzEncoder;

const WASM: &str = "wasm32-unknown-unknown";

/// A file's name and content.
type Asset = (&'static str, Vec<u8>);

fn main() -> Result<()> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let sources = ["style", "app/browser", "app/model/src", "Cargo.lock"];
    sources.iter().for_each(|source| println!("cargo::rerun-if-changed=../{source}"));
    println!("cargo::rerun-if-env-changed=CREWDECK_REQUIRE_WASM");

    let mut assets =
        vec![("crewdeck.css", style_sheet()?), ("favicon.svg", fs::read("../style/favicon.svg")?)];
    // `cargo clippy` makes no binary, so it needs no browser code.
    let is_lint = env::var("RUSTC_WORKSPACE_WRAPPER").is_ok_and(|wrapper| wrapper.ends_with("clippy-driver"));
    if !is_lint && has_wasm_target()? {
        assets.extend(browser_code(&out)?);
    }
    write_table(&out, &assets)
}

fn style_sheet() -> Result<Vec<u8>> {
    let mut files = fs::read_dir("../style")?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "css"));
    files.sort();
    Ok(files.iter().map(fs::read).collect::<Result<Vec<_>, _>>()?.concat())
}

fn has_wasm_target() -> Result<bool> {
    let printed =
        Command::new(env::var("RUSTC")?).args(["--print", "target-libdir", "--target", WASM]).output()?;
    let folder = String::from_utf8(printed.stdout)?;
    if Path::new(folder.trim()).is_dir() {
        return Ok(true);
    }
    let hint = format!("Run `rustup target add {WASM}` and build again.");
    ensure!(env::var_os("CREWDECK_REQUIRE_WASM").is_none(), "The wasm target is missing. {hint}");
    println!("cargo::warning=The wasm target is missing, so pages will have no live updates. {hint}");
    println!("cargo::rerun-if-changed={}", folder.trim());
    Ok(false)
}

fn browser_code(out: &Path) -> Result<[Asset; 3]> {
    // The outer cargo holds the lock on its own folder. This one is beside it, for all profiles to share.
    let target_dir = out.ancestors().nth(4).unwrap_or(out).join("browser");
    let status = Command::new(env::var("CARGO")?)
        .args(["rustc", "--package", "crewdeck-browser", "--lib", "--crate-type", "cdylib"])
        .args(["--profile", "wasm", "--target", WASM, "--target-dir"])
        .arg(&target_dir)
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .env_remove("RUSTFLAGS")
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .status()
        .context("cargo could not be started")?;
    ensure!(status.success(), "The browser code did not build; its errors are above.");

    wasm_bindgen_cli_support::Bindgen::new()
        .input_path(target_dir.join(WASM).join("wasm/crewdeck_browser.wasm"))
        .out_name("crewdeck")
        .web(true)?
        .omit_default_module_path(false)
        .remove_name_section(true)
        .remove_producers_section(true)
        .generate(out)?;
    Ok([
        ("boot.js", fs::read("../app/browser/boot.js")?),
        ("crewdeck.js", fs::read(out.join("crewdeck.js"))?),
        ("crewdeck_bg.wasm", fs::read(out.join("crewdeck_bg.wasm"))?),
    ])
}

/// The path holds a digest of the files, so that browsers may keep them for good.
fn write_table(out: &Path, assets: &[Asset]) -> Result<()> {
    let mut digest = DefaultHasher::new();
    assets.hash(&mut digest);
    let mut table =
        format!("pub const PATH: &str = \"/assets/{:x}\";\nconst ASSETS: &[Asset] = &[\n", digest.finish());
    for (name, content) in assets {
        let mut gzip = GzEncoder::new(Vec::new(), Compression::best());
        gzip.write_all(content)?;
        fs::write(out.join(name), content)?;
        fs::write(out.join(format!("{name}.gz")), gzip.finish()?)?;
        table += &format!(
            "Asset {{ name: {name:?}, plain: include_bytes!({name:?}), gzipped: include_bytes!(\"{name}.gz\") }},\n"
        );
    }
    Ok(fs::write(out.join("assets.rs"), table + "];\n")?)
}
