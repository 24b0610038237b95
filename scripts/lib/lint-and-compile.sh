#!/bin/sh
# As RUSTC_WORKSPACE_WRAPPER, this has clippy lint each of Crewdeck's crates while it compiles it.
# Clippy turns some optimizations off, so never build a release or a benchmark with it.
exec clippy-driver "$@" -D warnings
