#!/bin/sh
# Prepares one instance of VNN-COMP. nnprove converts nothing, so this only checks that it runs.
# NNPROVE may name another binary than the one that install_tool.sh builds.
set -eu

if [ "$#" -ne 4 ] || [ "$1" != v1 ]; then
    echo "usage: $0 v1 CATEGORY ONNX VNNLIB" >&2
    exit 1
fi

if ! "${NNPROVE:-$(dirname -- "$0")/../target/release/nnprove}" --version; then
    echo "error: nnprove does not start; run install_tool.sh first" >&2
    exit 1
fi
