#!/bin/sh
# Usage: scripts/compare_kernels.sh [COMMIT]
# Shows how the kernels that the working tree generates differ from those of COMMIT (HEAD). It exits
# with 0 if they are the same. The commit is built in build-before/.
set -eu
cd "$(dirname "$0")/.."
before=build-before

rm -rf $before
mkdir $before
git archive "${1:-HEAD}" | tar -x -C $before
ln -s "$PWD/.deps" $before/.deps
for tree in $before .; do
    make -s -C $tree build TARGET=print_kernels >&2
    $tree/build/tests/kernels/print_kernels >$tree/build/kernels.txt
done
diff --unified=2 --show-function-line='^====' $before/build/kernels.txt build/kernels.txt
