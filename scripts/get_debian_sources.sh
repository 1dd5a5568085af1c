#!/bin/sh
# Usage: scripts/get_debian_sources.sh FOLDER PACKAGE...
# Unpacks the sources of Debian 13's packages, with its patches, into FOLDER/PACKAGE, with no root.
set -eu
folder=$1
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m 1 '/debian/$') || {
    echo "The sources of $* come through apt, which has no mirror of Debian here." >&2
    exit 1
}
echo "deb-src $mirror trixie main" >sources.list
mkdir -p lists/partial cache "$folder"
own="-o Dir::Etc::SourceList=$work/sources.list -o Dir::Etc::SourceParts=- \
    -o Dir::State::Lists=$work/lists -o Dir::Cache=$work/cache -o APT::Sandbox::User=$(id -un)"
apt-get -qq $own update
apt-get -qq $own source --download-only --only-source "$@"
for package; do
    rm -rf "${folder:?}/$package"
    dpkg-source -q --no-copy --no-check -x "$package"_*.dsc "$folder/$package"
done
