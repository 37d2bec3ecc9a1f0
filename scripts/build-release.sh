#!/usr/bin/env bash
# Builds a released version from the repository's history, for the tests that upgrade from it:
#
#   build-release.sh VERSION FOLDER [CARGO_ARGUMENT...]
#
# FOLDER gets that version's source, with its chart and scripts, and FOLDER/target gets the build.
# Without further arguments it builds FOLDER/target/debug/tranche, with failpoints. RUSTFLAGS is
# passed on. A second call with the same FOLDER builds only what is missing.
set -euo pipefail
source "$(dirname "$0")/lib/common.sh"
(($# >= 2)) || usage

declare -A COMMITS=([0.1.0]=d459169aea03513511ecdffb52015747fd1be131)

version=$1 folder=$(realpath -m "$2") arguments=("${@:3}")
((${#arguments[@]})) || arguments=(--bin tranche --features tranche/failpoints)
commit=${COMMITS[$version]:-}
[[ $commit ]] || die "$version is not a release; these are: ${!COMMITS[*]}"
git -C "$ROOT" cat-file -e "$commit^{commit}" 2> /dev/null ||
  die "this checkout lacks commit $commit, which is $version; in a shallow clone, run: git fetch --unshallow"

# The files get the commit's time, so unpacking them again does not make cargo rebuild.
mkdir -p "$folder"
git -C "$ROOT" archive "$commit" | tar --extract --no-same-owner --directory "$folder"
cd "$folder"
CARGO_TARGET_DIR=$folder/target cargo build --locked "${arguments[@]}"
say "Built Tranche $version in $folder/target"
