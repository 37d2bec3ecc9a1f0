# shellcheck shell=bash
# Sourced by every script of the project.

# shellcheck disable=SC2034 # used by the scripts that source this one
ROOT=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
TOOLS=$(realpath -m "${TRANCHE_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/tranche/tools}")

# Debian keeps PostgreSQL's server programs off PATH. Its folder is named here, and not linked
# into $TOOLS/bin, because root runs the server as a user who cannot enter root's home.
tools_path() {
  local server folder path=$PATH
  server=$(printf '%s\n' /usr/lib/postgresql/*/bin/initdb | sort -V | tail -n 1)
  [[ ! -x $server || :$path: == *":${server%/*}:"* ]] || path=${server%/*}:$path
  [[ :$path: == *":$TOOLS/bin:"* ]] || path=$TOOLS/bin:$path
  for folder in /usr/sbin /sbin; do
    [[ :$path: == *":$folder:"* ]] || path=$path:$folder
  done
  echo "$path"
}
PATH=$(tools_path)
export PATH

say() { echo "$*" >&2; }
die() { say "error: $*"; exit 1; }
have() { command -v "$1" > /dev/null; }
is_root() { ((EUID == 0)); }
# Where servers from conda-forge go that the tests run. Root runs them as a user who cannot enter root's home.
servers_folder() { if is_root; then echo /opt/tranche; else echo "$TOOLS"; fi; }
has_cgroup_v2() { [[ $(stat -fc %T /sys/fs/cgroup) == cgroup2fs ]]; }
docker_answers() { have docker && timeout 20 docker info &> /dev/null; }

# wait_for SECONDS COMMAND...: fails if the command has not succeeded by then.
wait_for() {
  local deadline=$((SECONDS + $1))
  until "${@:2}" &> /dev/null; do
    ((SECONDS < deadline)) || return 1
    sleep 0.2
  done
}

# Prints the comment at the top of the running script.
usage() {
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0" >&2
  exit 2
}
