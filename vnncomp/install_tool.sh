#!/bin/sh
# Builds nnprove for VNN-COMP. On a bare Debian or Ubuntu it first installs a C++ compiler and Rust.
set -eu

if [ "$#" -ne 1 ] || [ "$1" != v1 ]; then
    echo "usage: $0 v1" >&2
    exit 1
fi

cd -- "$(dirname -- "$0")/.."
PATH="$PATH:${CARGO_HOME:-$HOME/.cargo}/bin"

install_packages() {
    [ "$(id -u)" -eq 0 ] && sudo= || sudo=sudo
    $sudo apt-get update
    $sudo apt-get install -y "$@"
}

command -v c++ >/dev/null || install_packages build-essential
if ! command -v cargo >/dev/null; then
    command -v curl >/dev/null || install_packages ca-certificates curl
    curl --proto '=https' --tlsv1.2 -sSf https://sh.rustup.rs |
        sh -s -- -y --profile minimal --no-modify-path
fi

# The other two scripts look in this folder, whatever CARGO_TARGET_DIR says.
cargo build --release --locked --package nnprove --target-dir target
