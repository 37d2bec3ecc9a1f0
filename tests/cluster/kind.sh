# shellcheck shell=bash
# The kind provider of cluster.sh, which sets NAME, STATE, PRIVATE and KUBECONFIG.

# The same minor version as the sandbox.
KIND_NODE_IMAGE=kindest/node:v1.34.3

kind_up() {
  local data=${STATE//\'/\'\'}/data
  cat > "$PRIVATE/kind.yaml" <<END
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
featureGates: {MutatingAdmissionPolicy: true}
runtimeConfig: {admissionregistration.k8s.io/v1beta1: "true"}
nodes:
  - role: control-plane
    extraMounts: [{hostPath: '$data', containerPath: '$data'}]
  - role: worker
    labels: {spare: "true"}
    extraMounts: [{hostPath: '$data', containerPath: '$data'}]
END
  kind_cli create cluster --config "$PRIVATE/kind.yaml" --image $KIND_NODE_IMAGE \
    --kubeconfig "$KUBECONFIG" --wait 5m
  # kind cannot add a node later, so the spare is there from the start.
  kubectl_in_cluster taint node "$NAME-worker" spare:NoSchedule
  kubectl_in_cluster taint node "$NAME-control-plane" node-role.kubernetes.io/control-plane-
}

kind_add_spare() {
  docker start "$NAME-worker" >&2
  kubectl_in_cluster wait --for=condition=Ready "node/$NAME-worker" --timeout 2m
}

kind_lose_spare() { docker kill "$NAME-worker" >&2; }

kind_is_up() {
  [[ $(docker inspect --format '{{.State.Running}}' "$NAME-control-plane" 2> /dev/null) == true ]]
}

kind_load() { kind_cli load image-archive "$1"; }
kind_exec() { exec "$@"; }
kind_node() { docker exec "$NAME-control-plane" "$@"; }
kind_down() { kind_cli delete cluster --kubeconfig "$KUBECONFIG"; }

kind_cli() { KIND_EXPERIMENTAL_PROVIDER=docker kind "$@" --name "$NAME" >&2; }
