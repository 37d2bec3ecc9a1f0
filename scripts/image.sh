#!/usr/bin/env bash
# Builds the project's image from binaries that are already built:
#
#   image.sh BINARIES NAME [ARCHIVE.tar]
#
# BINARIES is the folder that holds tranche and tranche-operator. The image goes into the archive,
# or else into the store of Docker, where an engine answers, or of buildah.
set -euo pipefail
source "$(dirname "$0")/lib/common.sh"
source "$ROOT/scripts/lib/images.sh"
(($# == 2 || $# == 3)) || usage
"$ROOT/scripts/setup.sh" builder

context=$(mktemp -d)
trap 'rm -rf "$context"' EXIT

for program in tranche tranche-operator; do
  [[ -x $1/$program ]] || die "$1/$program has not been built"
  strip -o "$context/$program" "$1/$program"
done
stage_libraries "$context/libraries" "$1/tranche" "$1/tranche-operator"

# Debian, Ubuntu, Arch and Alpine have the first; Fedora and its kin the second.
roots=/etc/ssl/certs/ca-certificates.crt
[[ -f $roots ]] || roots=/etc/pki/tls/certs/ca-bundle.crt
cp "$roots" "$context/ca-certificates.crt"

build_image "$ROOT/Dockerfile" "$context" "${@:2}"
