#!/bin/sh
# Usage: scripts/get_netlib_testers.sh FOLDER
# Unpacks Netlib's testers of BLAS and LAPACK, from the distribution, into FOLDER, with no root.
set -eu
folder=$1
packages="libblas-test liblapack-test liblapack3 libtmglib3"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# A fresh machine has no package lists, and only root can update the system's.
if ! apt-get -qq download $packages 2>/dev/null; then
    mkdir -p lists/partial cache
    own="-o Dir::State::Lists=$work/lists -o Dir::Cache=$work/cache"
    apt-get -qq $own update
    apt-get -qq $own download $packages
fi
for package in *.deb; do
    dpkg -x "$package" unpacked
done
mkdir -p "$folder/lapack"
cd unpacked/usr/lib/*-linux-*/
cp -L libtmglib.so.3 lapack/liblapack.so.3 lapack/xlintst* lapack/*test*.in "$folder/lapack"
cp blas/[sdcz]in[23] blas/[sdcz]blat[23].in blas/x[sdcz]cblat[123] blas/xblat[123][sdcz] "$folder"
