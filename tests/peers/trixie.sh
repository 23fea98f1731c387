#!/bin/bash
# Unpacks a package of Debian 13 into a folder, with its libraries, for what Debian 12 lacks. Run as
# root. The programs still need patchelf, to find those libraries.
set -euo pipefail
[[ $# == 2 ]] || { echo "usage: $0 FOLDER PACKAGE" >&2; exit 2; }
prefix=$1 package=$2 apt=$1/apt

"$(dirname "$0")/../../scripts/install-packages.sh" trixie
apt-get -o DPkg::Lock::Timeout=600 update -qq
mkdir -p "$apt"/{lists,cache/archives}/partial
: >"$apt/status"
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >"$apt/sources.list"
options=(-qq -o "Dir::Etc::SourceList=$apt/sources.list" -o Dir::Etc::SourceParts=/dev/null
    -o "Dir::State::Lists=$apt/lists" -o "Dir::State::status=$apt/status" -o "Dir::Cache=$apt/cache")
apt-get "${options[@]}" update
apt-get "${options[@]}" install -y --download-only --no-install-recommends "$package"
shopt -s nullglob
for file in "$apt"/cache/archives/{"$package"_,lib,zlib}*.deb; do dpkg-deb -x "$file" "$prefix"; done
rm -rf "$apt"
