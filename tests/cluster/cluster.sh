#!/usr/bin/env bash
# A throw-away Kubernetes cluster: kind where a Docker engine answers, or else the sandbox.
#
#   cluster.sh up STATE               start one; refused if STATE already has one
#   cluster.sh reset STATE            start a new one in its place, keeping STATE/data
#   cluster.sh load STATE IMAGE.tar   put an image on the node
#   cluster.sh run STATE COMMAND...   run a command that can reach it
#   cluster.sh node STATE COMMAND...  run a command on the node, as root
#   cluster.sh add-spare STATE        start a second node, with the label and the taint `spare`
#   cluster.sh lose-spare STATE       end it without a word, as a power cut would
#   cluster.sh down STATE             remove it, and STATE/data
#   cluster.sh provider [STATE]       print kind or sandbox, or say why neither can start
#
# STATE is a folder of the cluster's own. STATE/kubectl reaches it, and pods can mount STATE/data
# as a hostPath under its absolute name. `run` sets KUBECONFIG, and TRANCHE_CLUSTER to STATE.
set -euo pipefail
source "$(dirname "$0")/../../scripts/lib/common.sh"
HERE=$ROOT/tests/cluster
source "$HERE/kind.sh"
source "$HERE/sandbox.sh"

choose_provider() {
  if docker_answers; then
    echo kind
  elif obstacle=$(sandbox_obstacle); then
    say "No cluster can start here: no Docker engine answers, and $obstacle."
    return 1
  else
    echo sandbox
  fi
}

exists() { [[ -f $PRIVATE/provider ]]; }
provider() { "$(< "$PRIVATE/provider")_$1" "${@:2}"; }
in_cluster() (provider exec "$@")
kubectl_in_cluster() { in_cluster kubectl "$@" >&2; }
is_up() { exists && provider is_up; }
require_up() { is_up || die "no cluster is up in $STATE"; }

# Held until the script ends. Providers close it in whatever they leave running.
lock() {
  mkdir -p "$STATE"
  exec 8< "$STATE"
  flock --nonblock 8 || die "a cluster is being started or removed in $STATE"
}

# `down` deletes these names, so they must not be someone else's.
require_own_folder() {
  local name
  for name in cluster kubeconfig kubectl; do
    exists || [[ ! -e $STATE/$name ]] || die "$STATE/$name is in the way: choose another folder"
  done
}

start() {
  local chosen
  chosen=$(choose_provider)
  "$ROOT/scripts/setup.sh" "$chosen"
  mkdir -p "$STATE/data"
  # Pods run as users that the host does not know.
  chmod 777 "$STATE/data"
  mkdir -m 700 "$PRIVATE"
  echo "$chosen" > "$PRIVATE/provider"
  trap 'stop; rmdir --ignore-fail-on-non-empty "$STATE/data" "$STATE"' EXIT
  provider up
  wait_for 60 in_cluster kubectl get serviceaccount default || die "the cluster's controllers did not start"
  printf '#!/usr/bin/env bash\nTRANCHE_TOOLS=%q exec %q run %q kubectl "$@"\n' \
    "$TOOLS" "$HERE/cluster.sh" "$STATE" > "$STATE/kubectl"
  chmod +x "$STATE/kubectl"
  trap - EXIT
}

stop() {
  exists || return 0
  provider down
  rm -rf "$PRIVATE" "$STATE/kubeconfig" "$STATE/kubectl"
}

remove() {
  if exists; then
    # Files that pods wrote may be beyond the reach of the host's user.
    if is_up; then provider node find "$STATE/data" -mindepth 1 -delete || true; fi
    stop
    rm -rf "$STATE/data"
  fi
  rmdir --ignore-fail-on-non-empty "$STATE"
}

if [[ $* == provider ]]; then
  choose_provider
  exit
fi
(($# >= 2)) || usage
STATE=$(realpath -m "$2")
PRIVATE=$STATE/cluster
NAME=tranche-$(sha256sum <<< "$STATE" | cut -c -10)
export KUBECONFIG=$STATE/kubeconfig KUBECACHEDIR=$PRIVATE/kubectl-cache TRANCHE_CLUSTER=$STATE

case $1:$(($# > 2)) in
  up:0)
    lock
    require_own_folder
    if is_up; then die "a cluster is already up in $STATE; remove it with: $0 down $2"; fi
    stop
    start
    ;;
  reset:0) lock; require_own_folder; stop; start ;;
  load:1) require_up; provider load "$3" ;;
  run:1) require_up; provider exec "${@:3}" ;;
  node:1) require_up; provider node "${@:3}" ;;
  add-spare:0) require_up; provider add_spare ;;
  lose-spare:0) require_up; provider lose_spare ;;
  down:0) [[ -d $STATE ]] || exit 0; lock; remove ;;
  provider:0) require_up; cat "$PRIVATE/provider" ;;
  *) usage ;;
esac
