#!/bin/sh
# Runs one instance of VNN-COMP. It always exits with 0: the result file tells what happened.
# ONNX is a path, or for several networks a list like [('f', 'a.onnx'), ('g', 'b.onnx')].
# NNPROVE may name another binary than the one that install_tool.sh builds.
set -u

# This replaces any stale result, and it stays unless nnprove writes its own.
if [ "$#" -ge 5 ]; then
    echo error >"$5"
fi

if [ "$#" -ne 6 ] || [ "$1" != v1 ]; then
    echo "usage: $0 v1 CATEGORY ONNX VNNLIB RESULT_FILE TIMEOUT" >&2
    exit 0
fi

"${NNPROVE:-$(dirname -- "$0")/../target/release/nnprove}" verify \
    --result="$5" --timeout="$6" -- "$3" "$4"
exit 0
