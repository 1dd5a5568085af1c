#!/bin/sh
# Usage: scripts/get_netlib_testers.sh FOLDER
# Unpacks Netlib's BLAS testers, from the distribution's libblas-test, into FOLDER, with no root.
set -eu
folder=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# A fresh machine has no package lists, and only root can update the system's.
if ! apt-get -qq download libblas-test 2>/dev/null; then
    mkdir -p lists/partial cache
    own="-o Dir::State::Lists=$work/lists -o Dir::Cache=$work/cache"
    apt-get -qq $own update
    apt-get -qq $own download libblas-test
fi
dpkg -x libblas-test_*.deb unpacked
mkdir -p "$folder"
cp unpacked/usr/lib/*/blas/x[sd]cblat[123] unpacked/usr/lib/*/blas/[sd]in[23] "$folder"
