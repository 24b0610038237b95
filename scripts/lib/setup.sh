# shellcheck shell=bash
# Shared by the scripts. Each need_* function fetches a tool that is missing, or says what to install.

cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit 1
TOOLS="${CARGO_TARGET_DIR:-$PWD/target}/tools"

step() { printf '\n== %s\n' "$*" >&2; }
fail() { printf 'error: %s\n' "$*" >&2; exit 1; }
has() { command -v "$1" >/dev/null 2>&1; }

# macOS has no `sha256sum`, but it has `shasum`.
sha256() {
  if has sha256sum; then sha256sum "$@"; else shasum -a 256 "$@"; fi
}

host_target() { rustc -vV | sed -n 's/^host: //p'; }

# Runs a command for at most SECONDS. macOS has no `timeout`, but it has perl.
within() {
  if has timeout; then timeout "$@"; else perl -e 'alarm shift; exec @ARGV' "$@"; fi
}

# Says whether /dev/shm has ample room for the tests' many small files, and lets them run the scripts that they write.
can_use_memory_for_files() {
  local free_kb
  free_kb=$(df -Pk /dev/shm 2>/dev/null | awk 'NR == 2 { print $4 }') || true
  [ "${free_kb:-0}" -ge 12000000 ] && ! grep -q ' /dev/shm .*noexec' /proc/mounts
}

# Installs Debian packages, where that is possible without asking for a password.
apt_install() {
  has apt-get && [ "$(id -u)" = 0 ] || return 1
  step "Installing $*"
  apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$@" >/dev/null
}

# Installs conda-forge packages into a folder of their own, and puts it first on the PATH.
conda_install() {
  local prefix="$TOOLS/$1"
  shift
  if [ ! -d "$prefix/bin" ]; then
    has micromamba || return 1
    step "Installing $* into $prefix"
    micromamba create -y -q -p "$prefix" -c conda-forge "$@" >/dev/null || return 1
  fi
  export PATH="$prefix/bin:$PATH"
}

# Builds a crate's program of the same name into a folder of its own, and puts that first on the PATH.
cargo_install() {
  if [ ! -x "$TOOLS/$1/bin/$1" ]; then
    step "Building $1"
    cargo install --quiet --locked --root "$TOOLS/$1" "$@" || return 1
  fi
  export PATH="$TOOLS/$1/bin:$PATH"
}

need_rust() {
  has cargo || fail "Rust is missing. Install 1.95 or later from https://rustup.rs."
  has git || apt_install git || fail "git is missing. Install 2.36 or later."
  has cc || apt_install build-essential ||
    fail "A C compiler is missing. Run: sudo apt-get install build-essential (macOS: xcode-select --install)"
}

has_wasm() { [ -d "$(rustc --print target-libdir --target wasm32-unknown-unknown 2>/dev/null)" ]; }

# Returns non-zero when the target cannot be had. Without a network, rustup can hang.
fetch_wasm() {
  has_wasm && return
  if [ ! -d "$TOOLS/rust/bin" ] && has rustup; then
    step "Adding the wasm target"
    within 120 rustup target add wasm32-unknown-unknown && has_wasm && return
  fi
  conda_install rust rust=1.96.0 rust-std-wasm32-unknown-unknown=1.96.0 && has_wasm
}

need_wasm() {
  fetch_wasm || fail "The wasm target is missing. Run: rustup target add wasm32-unknown-unknown"
  export CREWDECK_REQUIRE_WASM=1
}

need_linters() {
  { cargo fmt --version && cargo clippy --version; } >/dev/null 2>&1 || within 120 rustup component add rustfmt clippy ||
    fail "rustfmt or clippy is missing. Run: rustup component add rustfmt clippy"
  has shellcheck || apt_install shellcheck || conda_install shellcheck shellcheck ||
    fail "ShellCheck is missing. Run: sudo apt-get install shellcheck (macOS: brew install shellcheck)"
}

need_leptosfmt() {
  has leptosfmt || cargo_install leptosfmt --debug || fail "leptosfmt is missing. Run: cargo install --locked leptosfmt"
}

# Returns non-zero when the standard library for macOS cannot be had.
fetch_macos_target() {
  local target=aarch64-apple-darwin sysroot
  sysroot=$(rustc --print sysroot)
  [ -d "$sysroot/lib/rustlib/$target" ] && return
  if [ "$sysroot" -ef "$TOOLS/rust" ]; then
    micromamba install -y -q -p "$TOOLS/rust" -c conda-forge "rust-std-$target=1.96.0" >/dev/null
  else
    has rustup && within 120 rustup target add "$target"
  fi
}

need_node() {
  has npm || conda_install node nodejs=22 || fail "Node.js is missing. Install 20 or later from https://nodejs.org."
  if [ ! end2end/node_modules/.package-lock.json -nt end2end/package-lock.json ]; then
    step "Installing Node packages"
    npm ci --prefix end2end --no-audit --no-fund
  fi
}

# Sets WORKTRUNK to the peer that the scan is measured against. It needs Rust 1.96 to build.
need_worktrunk() {
  export WORKTRUNK="$TOOLS/worktrunk/bin/wt"
  [ -x "$WORKTRUNK" ] || (
    step "Building Worktrunk"
    [ "$(rustc --version | cut -d. -f2)" -ge 96 ] || conda_install rust rust=1.96.0 rust-std-wasm32-unknown-unknown=1.96.0
    cargo install --quiet --locked --root "$TOOLS/worktrunk" 'worktrunk@~0.74'
  ) || fail "Worktrunk did not build. Update Rust to 1.96 or later, or name the other benchmarks."
}

# Sets DIFIT to the peer that a PR's page is measured against.
need_difit() {
  need_node
  export DIFIT="$TOOLS/difit/node_modules/.bin/difit"
  [ -x "$DIFIT" ] || npm install --silent --no-audit --no-fund --prefix "$TOOLS/difit" difit@2.2.7
}

# Sets GH to the peer that a refresh is measured against. conda-forge's is years newer than Debian's.
need_gh() {
  conda_install gh gh || has gh || apt_install gh ||
    fail "GitHub's CLI is missing. Run: sudo apt-get install gh (macOS: brew install gh)"
  GH=$(command -v gh) && export GH
}

need_cargo_deny() {
  has cargo-deny || conda_install cargo-deny cargo-deny || cargo_install cargo-deny ||
    fail "cargo-deny is missing. Run: cargo install --locked cargo-deny"
}

need_cargo_fuzz() {
  has c++ || apt_install g++ ||
    fail "libFuzzer needs a C++ compiler. Run: sudo apt-get install g++ (macOS: xcode-select --install)"
  has cargo-fuzz || cargo_install cargo-fuzz || fail "cargo-fuzz is missing. Run: cargo install --locked cargo-fuzz"
}

# The fuzzers are a workspace of their own, which starts from the versions that the product is built with.
lock_fuzzers() { [ fuzz/Cargo.lock -nt Cargo.lock ] || cp Cargo.lock fuzz/Cargo.lock; }

need_tmux() {
  has tmux || apt_install tmux || conda_install tmux tmux ||
    fail "tmux is missing. Run: sudo apt-get install tmux (macOS: brew install tmux)"
}

# Sets CHROMIUM, unless it is set or Playwright has its own browser. The headless shell takes half the time of a whole one.
need_chromium() {
  local name
  for name in "${CHROMIUM:-}" chromium-headless-shell chromium chromium-browser google-chrome; do
    CHROMIUM=$(command -v "$name") && export CHROMIUM && return
  done
  apt_install chromium-headless-shell && export CHROMIUM=/usr/bin/chromium-headless-shell && return
  unset CHROMIUM
  (cd end2end && within 600 npx playwright install chromium) ||
    fail "Chromium is missing. Run: sudo apt-get install chromium-headless-shell, or set CHROMIUM to a Chrome's path."
}
