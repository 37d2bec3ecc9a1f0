# shellcheck shell=bash
# The sandbox provider of cluster.sh, which sets NAME, STATE, PRIVATE and KUBECONFIG.
#
# Each node of the sandbox has a real kubelet, in namespaces and cgroups of its own. It has no route
# out, and ends when one process is killed.

CGROUPS=/sys/fs/cgroup

# Prints what keeps a sandbox from starting; fails if nothing does.
sandbox_obstacle() {
  if ! is_root; then
    echo "a cluster without Docker needs root"
  elif ! sandbox_may_make_cgroups || ! unshare --net --mount --pid --cgroup --fork true 2> /dev/null; then
    echo "root may not create namespaces and cgroups here"
  elif ! have apt-get; then
    echo "a cluster without Docker needs the packages of Debian or Ubuntu"
  else
    return 1
  fi
}

# In a container, the top of cgroup v2 is a cgroup like any other, and its processes keep it from
# handing out controllers. Only the machine's own top has no type.
sandbox_may_make_cgroups() {
  if has_cgroup_v2; then
    [[ -w $CGROUPS ]] && [[ ! -f $CGROUPS/cgroup.type || -z $(< $CGROUPS/cgroup.procs) ]]
  else
    [[ -w $CGROUPS/pids ]]
  fi
}

sandbox_up() {
  sandbox_start node
  sandbox_await
}

# Starts the node of this name in the background.
sandbox_start() {
  local pause
  pause=$("$HERE/sandbox/image.sh" busybox)
  mkdir -p "$PRIVATE/log"
  if has_cgroup_v2; then sandbox_make_cgroup_v2; else sandbox_make_cgroups_v1; fi
  sandbox_launch "$1" "$pause" &> "$PRIVATE/log/node" < /dev/null 8<&- &
}

sandbox_await() {
  if ! wait_for 180 sandbox_has_settled $! || ! sandbox_is_up; then
    tail -n 15 "$PRIVATE"/log/* >&2
    die "the node did not come up"
  fi
  disown
}

sandbox_has_settled() { [[ -f $PRIVATE/ready ]] || ! kill -0 "$1"; }

# A kubelet removes the pods that it finds in its cgroups and does not know, so each sandbox gets a
# tree of its own. That is made below the caller's, whose limits then still hold.
sandbox_make_cgroups_v1() {
  local controllers path parent
  while IFS=: read -r _ controllers path; do
    parent=$CGROUPS/${controllers#name=}${path%/}
    [[ $controllers && -d $parent ]] || continue
    echo "$parent/$NAME" >> "$PRIVATE/cgroups"
    mkdir -p "$parent/$NAME"
    # A cgroup weighs as much as one process outside it, and this one holds a whole cluster.
    if [[ -f $parent/$NAME/cpu.shares ]]; then echo 8192 > "$parent/$NAME/cpu.shares"; fi
    if [[ $controllers == cpuset ]]; then
      cat "$parent/cpuset.cpus" > "$parent/$NAME/cpuset.cpus"
      cat "$parent/cpuset.mems" > "$parent/$NAME/cpuset.mems"
    fi
  done < /proc/self/cgroup
}

# Under v2 a cgroup with processes cannot hand out controllers, so the caller's cannot be the parent.
sandbox_make_cgroup_v2() {
  echo "$CGROUPS/$NAME" > "$PRIVATE/cgroups"
  echo "+cpu +cpuset +memory +pids" > $CGROUPS/cgroup.subtree_control
  mkdir -p "$CGROUPS/$NAME/init"
  echo 800 > "$CGROUPS/$NAME/cpu.weight"
}

# The node's cgroup becomes the top of its namespace. Under v2 its processes then leave that for `init`.
sandbox_launch() {
  local cgroup
  echo $BASHPID > "$PRIVATE/pid"
  while read -r cgroup; do echo $BASHPID > "$cgroup/cgroup.procs"; done < "$PRIVATE/cgroups"
  # shellcheck disable=SC2016 # The inner shell expands these.
  exec setsid unshare --cgroup sh -ec '[ ! -d "$0" ] || echo $$ > "$0/cgroup.procs"; exec "$@"' "$CGROUPS/$NAME/init" \
    unshare --net --mount --pid --uts --ipc --fork --kill-child --mount-proc "$HERE/sandbox/node.sh" "$1" "$PRIVATE" "$2"
}

# The cgroup tells the sandbox from a process that has its number after a reboot.
sandbox_is_up() {
  [[ -f $PRIVATE/pid ]] && grep -Eqs "/$NAME(/init)?\$" "/proc/$(< "$PRIVATE/pid")/cgroup"
}

sandbox_exec() { exec nsenter --target "$(< "$PRIVATE/pid")" --net -- "$@"; }

sandbox_node() {
  local pid
  pid=$(< "$PRIVATE/pid")
  nsenter --target "$pid" --net --mount --uts --ipc --pid="/proc/$pid/ns/pid_for_children" -- "$@"
}

sandbox_load() { sandbox_node ctr --namespace k8s.io images import - < "$1" > /dev/null; }

sandbox_down() {
  on_spare sandbox_kill
  sandbox_kill
}

sandbox_kill() {
  if sandbox_is_up; then kill -KILL "$(< "$PRIVATE/pid")"; fi
  [[ -f $PRIVATE/cgroups ]] || return 0
  wait_for 60 sandbox_remove_cgroups || die "processes of the cluster in $STATE are still running"
}

# A cgroup can be removed only once its last process has gone.
sandbox_remove_cgroups() {
  local cgroup
  while read -r cgroup; do
    [[ ! -d $cgroup ]] || find "$cgroup" -depth -type d -delete || return 1
  done < "$PRIVATE/cgroups"
}

# Runs one of these functions for the spare node instead of the first.
on_spare() { NAME=$NAME-spare PRIVATE=$PRIVATE/spare "$@"; }

sandbox_add_spare() {
  local images
  sandbox_lose_spare
  rm -rf "$PRIVATE/spare"
  kubectl_in_cluster delete node spare --ignore-not-found
  on_spare sandbox_start spare
  wait_for 60 test -f "$PRIVATE/spare/isolated" || die "the spare node did not start"
  in_cluster ip link add spare up type veth peer name uplink netns "$(< "$PRIVATE/spare/pid")"
  in_cluster ip route add 10.244.1.0/24 via 10.244.1.1 dev spare onlink
  on_spare sandbox_await
  mapfile -t images < <(sandbox_node ctr --namespace k8s.io images list --quiet | grep '^localhost/tranche:')
  sandbox_node ctr --namespace k8s.io images export - "${images[@]}" | on_spare sandbox_load /dev/stdin
}

# The cable goes first, so that nobody is told that the node's connections have ended.
sandbox_lose_spare() {
  on_spare sandbox_is_up || return 0
  in_cluster ip link delete spare
  on_spare sandbox_kill
}
