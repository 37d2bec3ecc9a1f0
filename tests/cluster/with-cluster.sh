#!/usr/bin/env bash
# Starts a cluster, installs Tranche, runs a command against it, and removes it whatever happens:
#
#   with-cluster.sh STATE BINARIES COMMAND...
set -euo pipefail
source "$(dirname "$0")/../../scripts/lib/common.sh"
(($# >= 3)) || usage
state=$1
HERE=$ROOT/tests/cluster

"$HERE/cluster.sh" up "$state"
trap '"$HERE/cluster.sh" down "$state"' EXIT
"$HERE/install.sh" "$state" "$2"

"$HERE/cluster.sh" run "$state" "${@:3}" || {
  status=$?
  "$state/kubectl" get pods --all-namespaces >&2 || true
  "$state/kubectl" --namespace tranche-system logs deploy/tranche-operator --tail 100 >&2 || true
  exit $status
}
