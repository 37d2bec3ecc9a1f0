#!/usr/bin/env bash
# Process 1 of a node of the sandbox, started by sandbox.sh in new namespaces:
#
#   node.sh node|spare FOLDER PAUSE_IMAGE.tar
set -euo pipefail
source "$(dirname "$0")/../../../scripts/lib/common.sh"
(($# == 3 && $$ == 1)) || usage
PATH=$TOOLS/kubernetes/bin:$PATH
NODE=$1
FOLDER=$2
PAUSE_IMAGE=$3
if [[ $NODE == spare ]]; then NUMBER=1; else NUMBER=0; fi
CONTROL_IP=10.244.0.1
NODE_IP=10.244.$NUMBER.1
PODS=10.244.$NUMBER.0/24
SERVICES=10.96.0.0/24

# The node gets folders of its own under /var/lib without creating them on the host. What the host
# has there stays visible, since a checkout may be among it.
isolate_files() {
  local entry
  mount --make-rprivate /
  mount -t tmpfs tmpfs /run
  mount -t tmpfs tmpfs /var/log
  mkdir -p /run/var-lib/cni
  for entry in "$FOLDER"/{kubelet,volumes} /var/lib/*/; do
    entry=${entry%/}
    mkdir -p "$entry"
    mkdir "/run/var-lib/${entry##*/}" 2> /dev/null || continue
    mount --rbind "$entry" "/run/var-lib/${entry##*/}"
  done
  mount --rbind /run/var-lib /var/lib
}

mount_cgroups_v1() {
  local controllers options
  mount -t tmpfs tmpfs /sys/fs/cgroup
  while IFS=: read -r _ controllers _; do
    [[ $controllers ]] || continue
    options=${controllers/#name=/none,name=}
    mkdir "/sys/fs/cgroup/${controllers#name=}"
    mount -t cgroup -o "$options" cgroup "/sys/fs/cgroup/${controllers#name=}"
  done < /proc/self/cgroup
}

mount_cgroup_v2() {
  mount -t cgroup2 cgroup2 /sys/fs/cgroup
  sed -E 's/(^| )/&+/g' /sys/fs/cgroup/cgroup.controllers > /sys/fs/cgroup/cgroup.subtree_control
}

isolate_kernel() {
  local setting mount_cgroups=mount_cgroups_v1
  if has_cgroup_v2; then mount_cgroups=mount_cgroup_v2; fi
  echo "$NODE" > /proc/sys/kernel/hostname
  mount -t sysfs sysfs /sys
  $mount_cgroups
  # The kubelet insists on writing these host-wide settings, so it gets copies.
  for setting in vm/{overcommit_memory,panic_on_oom} kernel/{panic,panic_on_oops,keys/root_max{keys,bytes}}; do
    cat "/proc/sys/$setting" > "/run/${setting//\//.}"
    mount --bind "/run/${setting//\//.}" "/proc/sys/$setting"
  done
  mount --make-rshared /
}

create_network() {
  ip link set lo up
  # Without an address of its own, a bridge takes its lowest port's, and pods go on sending to the one before.
  ip link add cni0 address 02:00:0a:f4:0$NUMBER:01 type bridge
  ip address add $NODE_IP/24 dev cni0
  ip link set cni0 up
  ip route add $SERVICES dev cni0
}

# sandbox.sh plugs in the cable once this node has a network of its own.
join_network() {
  touch isolated
  wait_for 60 ip link set uplink up
  ip route add 10.244.0.0/24 via $CONTROL_IP dev uplink onlink
}

create_credentials() {
  local token
  mkdir pki
  openssl genrsa -out pki/accounts.key 2048
  openssl req -x509 -days 365 -newkey rsa:2048 -nodes -keyout pki/ca.key -out pki/ca.crt -subj /CN=ca
  # rustls refuses a CA's certificate as a server's own.
  openssl req -new -newkey rsa:2048 -nodes -keyout pki/api.key -subj /CN=api |
    openssl x509 -req -days 365 -CA pki/ca.crt -CAkey pki/ca.key -set_serial 1 -out pki/api.crt \
      -extfile <(echo "subjectAltName=IP:$NODE_IP,IP:10.96.0.1,DNS:kubernetes.default.svc")
  token=$(openssl rand -hex 16)
  echo "$token,admin,admin,system:masters" > pki/tokens
  kubectl config set-cluster sandbox --server=https://$NODE_IP:6443 --certificate-authority=pki/ca.crt --embed-certs
  kubectl config set-credentials admin --token="$token"
  kubectl config set-context sandbox --cluster=sandbox --user=admin
  kubectl config use-context sandbox
}

start_control_plane() {
  etcd --data-dir etcd --unsafe-no-fsync &> log/etcd &
  # The admission plugin is off by default but on in some clusters, and asks more of the chart's RBAC.
  # A test injects a sidecar with a mutating policy.
  kube-apiserver --etcd-servers=http://127.0.0.1:2379 --advertise-address=$NODE_IP --cert-dir=pki \
    --tls-cert-file=pki/api.crt --tls-private-key-file=pki/api.key --token-auth-file=pki/tokens \
    --authorization-mode=RBAC --enable-admission-plugins=OwnerReferencesPermissionEnforcement \
    --service-cluster-ip-range=$SERVICES --service-account-issuer=https://kubernetes.default.svc \
    --service-account-key-file=pki/accounts.key --service-account-signing-key-file=pki/accounts.key \
    --feature-gates=MutatingAdmissionPolicy=true --runtime-config=admissionregistration.k8s.io/v1beta1=true \
    --kubelet-preferred-address-types=InternalIP &> log/apiserver &
  wait_for 120 kubectl get --raw /readyz
  kube-controller-manager --kubeconfig="$KUBECONFIG" --leader-elect=false --secure-port=0 \
    --service-account-private-key-file=pki/accounts.key --root-ca-file=pki/ca.crt \
    --flex-volume-plugin-dir=/run/volume-plugins &> log/controllers &
  kube-scheduler --kubeconfig="$KUBECONFIG" --leader-elect=false --secure-port=0 &> log/scheduler &
}

start_runtime() {
  mkdir cni
  cat > cni/10-pods.conflist <<END
{"cniVersion": "0.4.0", "name": "pods", "plugins": [{
  "type": "bridge", "bridge": "cni0", "isGateway": true, "hairpinMode": true,
  "ipam": {"type": "host-local", "ranges": [[{"subnet": "$PODS"}]], "routes": [{"dst": "0.0.0.0/0"}]}}]}
END
  cat > containerd.toml <<END
version = 2
root = "$FOLDER/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/busybox:1"
restrict_oom_score_adj = true
disable_apparmor = true
cni = { bin_dir = "/usr/lib/cni", conf_dir = "$FOLDER/cni" }
END
  containerd --config containerd.toml &> log/containerd &
  wait_for 60 ctr version
  ctr --namespace k8s.io images import "$PAUSE_IMAGE"
}

# The arguments go to the kubelet.
start_worker() {
  cat > kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
clusterDNS: [$CONTROL_IP]
clusterDomain: cluster.local
resolvConf: ""
podLogsDir: "$FOLDER/pods"
volumePluginDir: /run/volume-plugins
failSwapOn: false
oomScoreAdj: 0
evictionHard: {nodefs.available: "0%", imagefs.available: "0%"}
imageGCHighThresholdPercent: 100
# Fault tests kill the same container many times over.
crashLoopBackOff: {maxContainerRestartPeriod: 2s}
featureGates:
  KubeletCrashLoopBackOffMax: true
  KubeletInUserNamespace: true # tolerates a root without CAP_SYS_RESOURCE
END
  kubelet --config kubelet.yaml --kubeconfig="$KUBECONFIG" --node-ip=$NODE_IP "$@" &> log/kubelet &
  # Masquerading brings a Service's answers back through the node. Else they would need br_netfilter, which most
  # kernels have not loaded, and which would change what the host's own bridges let through.
  kube-proxy --kubeconfig="$KUBECONFIG" --masquerade-all --oom-score-adj=0 --conntrack-max-per-core=0 \
    --conntrack-tcp-timeout-established=0 --conntrack-tcp-timeout-close-wait=0 &> log/proxy &
}

start_dns() {
  printf 'cluster.local {\n kubernetes {\n  kubeconfig "%s" sandbox\n }\n}\n' "$KUBECONFIG" > Corefile
  coredns &> log/dns &
}

cd "$FOLDER"
isolate_files
isolate_kernel
create_network
start_runtime
if [[ $NODE == spare ]]; then
  join_network
  start_worker --node-labels=spare=true --register-with-taints=spare:NoSchedule
else
  create_credentials
  start_control_plane
  start_worker
  start_dns
fi
wait_for 120 kubectl wait --for=condition=Ready "node/$NODE"
touch ready
wait
