#!/usr/bin/env bash
# Loads localhost/own-runner:1, a user's image with the runner of examples/custom-runner and a shell:
#
#   own-runner.sh STATE BINARIES
set -euo pipefail
source "$(dirname "$0")/../../scripts/lib/common.sh"
source "$ROOT/scripts/lib/images.sh"
(($# == 2)) || usage

context=$(mktemp -d)
trap 'rm -rf "$context"' EXIT
mkdir -p "$context/root/bin"
strip -o "$context/root/bin/tranche-runner" "$2/tranche-runner"
cp --dereference /bin/sh "$context/root/bin/"
stage_libraries "$context/root" /bin/sh "$2/tranche-runner" "$2/tranche"
printf 'FROM scratch\nCOPY root/ /\nENV PATH=/bin\n' > "$context/Dockerfile"
build_image "$context/Dockerfile" "$context" localhost/own-runner:1 "$context/image.tar"
"$ROOT/tests/cluster/cluster.sh" load "$1" "$context/image.tar"
