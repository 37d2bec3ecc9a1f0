#!/usr/bin/env bash
# Installs or upgrades Tranche, as release tranche in tranche-system, on a cluster of cluster.sh:
#
#   install.sh STATE BINARIES [HELM_OPTION...]
#
# BINARIES is the folder that holds tranche and tranche-operator. The image's tag follows from
# their content, so after a rebuild this replaces the operator and keeps the database. TRANCHE_CHART
# names another chart than the checkout's, such as an earlier version's.
set -euo pipefail
source "$(dirname "$0")/../../scripts/lib/common.sh"
(($# >= 2)) || usage
state=$1 binaries=$2
HERE=$ROOT/tests/cluster

cluster() { "$HERE/cluster.sh" "$1" "$state" "${@:2}"; }
kubectl() { cluster run kubectl --namespace tranche-system "$@"; }
node_has_image() { cluster node ctr --namespace k8s.io images list --quiet | grep -Fx "$1" > /dev/null; }

provider=$(cluster provider)
tag=$(cat "$binaries"/tranche{,-operator} "$ROOT/Dockerfile" | b2sum | cut -c -12)
values=(--set image.repository=localhost/tranche --set-string "image.tag=$tag" --set image.pullPolicy=Never)

if ! node_has_image "localhost/tranche:$tag"; then
  archive=$state/cluster/tranche.tar
  "$ROOT/scripts/image.sh" "$binaries" "localhost/tranche:$tag" "$archive"
  cluster load "$archive"
  rm "$archive"
fi

if [[ -x $binaries/tranche-runner ]]; then "$HERE/own-runner.sh" "$state" "$binaries"; fi

if [[ $provider == sandbox ]]; then
  if ! node_has_image localhost/postgres:1; then
    archive=$("$HERE/sandbox/image.sh" postgres)
    cluster load "$archive"
  fi
  values+=(--set postgresql.image=localhost/postgres:1)
fi

cluster node mkdir -p /var/lib/volumes/postgresql
kubectl apply --filename "$HERE/prerequisites.yaml" > /dev/null

# Tests scale the operator and the database, which takes those fields from Helm. With one replica, they know the leader.
cluster run helm upgrade --install tranche "${TRANCHE_CHART:-$ROOT/charts/tranche}" --namespace tranche-system \
  --force-conflicts --set replicas=1 --set postgresql.storage.className=tranche-static "${values[@]}" "${@:3}" > /dev/null

for workload in $(kubectl get statefulsets,deployments --output name); do
  if ! kubectl rollout status "$workload" --timeout 5m > /dev/null; then
    kubectl describe pods >&2
    kubectl logs "$workload" --tail 50 >&2 || true
    die "$workload did not become ready"
  fi
done
kubectl wait --for condition=Established customresourcedefinitions --all > /dev/null
say "Installed localhost/tranche:$tag"
