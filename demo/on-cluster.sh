# shellcheck shell=bash
# The story of demo.sh, with kubectl.

kubectl() { .demo/kubectl "$@"; }

start_cluster() {
  local inbox
  heading "Starting a throw-away cluster ($1), in place of any earlier demo's, and installing the chart."
  tests/cluster/cluster.sh reset .demo
  tests/cluster/install.sh .demo "$BINARIES"
  inbox=$(< demo/inbox.yaml)
  echo "${inbox%DATA_FOLDER*}$(realpath .demo/data)${inbox#*DATA_FOLDER}" | kubectl apply -f - > /dev/null
  kubectl wait --for=jsonpath='{.status.phase}'=Bound pvc/inbox --timeout=2m > /dev/null
  show kubectl -n tranche-system get pods
}

has_ended() {
  [[ $(kubectl get batchjob "$JOB" -o jsonpath='{.status.attempt} {.status.phase}') =~ ^$1\ (Failed|Completed)$ ]]
}

# watch_attempt NUMBER PHASE: shows progress until that attempt ends, which must be in that phase.
watch_attempt() (
  prompt kubectl get batchjobs --watch
  .demo/kubectl get batchjobs --watch &
  trap 'kill $! 2> /dev/null' EXIT
  wait_for 300 has_ended "$1" || true
  if [[ $(kubectl get batchjob "$JOB" -o jsonpath='{.status.attempt} {.status.phase}') != "$1 $2" ]]; then
    kubectl describe batchjob "$JOB" >&2
    die "attempt $1 did not end as $2"
  fi
)

play_on_cluster() {
  local tranche=(kubectl -n tranche-system exec deploy/tranche-operator -- tranche)
  start_cluster "$1"
  write_trades .demo/data/trades.csv

  heading "Apply the job. It commits chunk after chunk until it meets the bad line."
  show kubectl apply -f "$MANIFEST"
  watch_attempt 1 Failed
  heading "The status says where and why."
  expect "$BAD_LINE" kubectl get batchjob "$JOB" -o 'jsonpath={.status.message}'

  mend_trades .demo/data/trades.csv
  heading "Apply the same manifest again. The job resumes at its checkpoint."
  show kubectl apply -f "$MANIFEST"
  watch_attempt 2 Completed
  show kubectl wait --for=condition=Complete "batchjob/$JOB"

  heading "Every trade is in the table once, except the one that was skipped."
  expect $((ROWS - 1)) "${tranche[@]}" sql "$COUNT" -n default
  show "${tranche[@]}" skips "$JOB" -n default

  heading "The cluster is still up."
  echo "  .demo/kubectl get batchjobs   reaches it"
  echo "  .demo/data                    is what pods mount through the claim inbox"
  echo "  make demo-down                removes both"
}
