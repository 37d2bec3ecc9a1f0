# shellcheck shell=bash
# The sandbox provider of cluster.sh, which sets NAME, STATE, PRIVATE and KUBECONFIG.
#
# The sandbox is one node with a real kubelet, in namespaces and cgroups of its own. It has no route
# out, changes no setting of the host, and ends when one process is killed.

# Prints what keeps a sandbox from starting; fails if nothing does.
sandbox_obstacle() {
  if ! is_root; then
    echo "a cluster without Docker needs root"
  elif [[ $(stat -fc %T /sys/fs/cgroup) != tmpfs ]]; then
    echo "a cluster without Docker needs cgroup v1, which this machine does not use"
  elif [[ ! -w /sys/fs/cgroup/pids ]] || ! unshare --net --mount --pid --cgroup --fork true 2> /dev/null; then
    echo "root may not create namespaces and cgroups here"
  elif ! have apt-get; then
    echo "a cluster without Docker needs the packages of Debian or Ubuntu"
  else
    return 1
  fi
}

sandbox_up() {
  local pause
  pause=$("$HERE/sandbox/image.sh" busybox)
  mkdir "$PRIVATE/log"
  sandbox_make_cgroups
  sandbox_launch "$pause" &> "$PRIVATE/log/node" < /dev/null 8<&- &
  if ! wait_for 180 sandbox_has_settled $! || ! sandbox_is_up; then
    tail -n 15 "$PRIVATE"/log/* >&2
    die "the cluster did not come up"
  fi
  disown
}

sandbox_has_settled() { [[ -f $PRIVATE/ready ]] || ! kill -0 "$1"; }

# A kubelet removes the pods that it finds in its cgroups and does not know, so each sandbox gets a
# tree of its own. That is made below the caller's, whose limits then still hold.
sandbox_make_cgroups() {
  local controllers path parent
  while IFS=: read -r _ controllers path; do
    parent=/sys/fs/cgroup/${controllers#name=}${path%/}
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

sandbox_launch() {
  local cgroup
  echo $BASHPID > "$PRIVATE/pid"
  while read -r cgroup; do echo $BASHPID > "$cgroup/cgroup.procs"; done < "$PRIVATE/cgroups"
  exec setsid unshare --net --mount --pid --uts --ipc --cgroup --fork --kill-child --mount-proc \
    "$HERE/sandbox/node.sh" "$PRIVATE" "$1"
}

# The cgroup tells the sandbox from a process that has its number after a reboot.
sandbox_is_up() {
  [[ -f $PRIVATE/pid ]] && grep -qs "/$NAME\$" "/proc/$(< "$PRIVATE/pid")/cgroup"
}

sandbox_exec() { exec nsenter --target "$(< "$PRIVATE/pid")" --net -- "$@"; }

sandbox_node() {
  local pid
  pid=$(< "$PRIVATE/pid")
  nsenter --target "$pid" --net --mount --uts --ipc --pid="/proc/$pid/ns/pid_for_children" -- "$@"
}

sandbox_load() { sandbox_node ctr --namespace k8s.io images import - < "$1" > /dev/null; }

sandbox_down() {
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
