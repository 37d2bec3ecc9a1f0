#!/usr/bin/env bash
# Installs the programs that this machine lacks: setup.sh GROUP...
#
#   compiler    a C compiler and binutils
#   postgres    PostgreSQL's server and psql
#   pgbouncer   PgBouncer
#   seaweedfs   weed, an S3 server
#   sftp        OpenSSH's server and client, and AsyncSSH as a second server
#   packers     GnuPG, zip and tar
#   pyarrow     pyarrow, to make and to check Parquet files
#   cobol       GnuCOBOL (needs root, unless it is installed)
#   calc        LibreOffice Calc, without its windows (needs root, unless it is installed)
#   chromium    Chromium and ChromeDriver (needs root, unless they are installed)
#   nextest     cargo-nextest
#   peers       the loaders that the benchmark compares with (DuckDB, dlt, openpyxl, and pgloader if apt-get can be
#               used), and PostgreSQL 15 and 18
#   fuzzer      cargo-fuzz and a C++ compiler
#   linters     rustfmt, clippy, shellcheck, mypy, tsc, biome, actionlint, cargo-deny, check-jsonschema and helm
#   promtool    promtool
#   lua         Lua 5.1, which is what Argo CD runs
#   clients     kubectl and helm
#   builder     buildah, unless a Docker engine answers
#   kind        kind, and the clients
#   sandbox     the parts of Kubernetes, a container runtime, and the clients (needs root)
#
# What does not come from apt-get goes into $TRANCHE_TOOLS (~/.cache/tranche/tools).
set -euo pipefail
source "$(dirname "$0")/lib/common.sh"
source "$ROOT/scripts/lib/apt.sh"
source "$ROOT/scripts/lib/conda.sh"

KUBERNETES=1.34
# The major version of the chart's default image.
POSTGRES=17

setup_compiler() {
  have cargo || die "Rust is needed: install it from https://rustup.rs"
  apt_provide cc:build-essential strip:binutils
}

setup_postgres() {
  have initdb && have postgres && have psql && return
  if can_apt; then
    apt_install postgresql
  else
    conda_provide postgres postgresql=$POSTGRES
    expose postgres initdb postgres psql pg_dump pg_config pg_ctl pg_isready
  fi
}

setup_pgbouncer() {
  have pgbouncer && return
  if can_apt; then apt_install pgbouncer; else apt_unpack pgbouncer /usr/sbin/pgbouncer; fi
}

setup_seaweedfs() {
  # The token service of the same tests needs a certificate.
  if ! have openssl; then
    conda_provide openssl openssl
    expose openssl openssl
  fi
  have weed && return
  conda_provide seaweedfs seaweedfs
  expose seaweedfs weed
}

setup_sftp() {
  if can_apt; then
    apt_provide sshd:openssh-server sftp:openssh-client
  elif ! have sshd || ! have sftp; then
    conda_provide openssh openssh
    expose openssh sshd sftp ssh-keygen
  fi
  python_provide asyncssh 'asyncssh==2.24.*'
  expose_python asyncssh
}

setup_packers() { apt_provide gpg:gpg gpg-agent:gpg-agent gpgconf:gpgconf zip:zip tar:tar; }

setup_pyarrow() {
  python_provide pyarrow 'pyarrow==27.*'
  expose_python pyarrow
}

setup_cobol() { apt_provide cobc:gnucobol3; }

setup_calc() { apt_provide soffice:libreoffice-calc-nogui; }

setup_chromium() { apt_provide chromium:chromium chromedriver:chromium-driver; }

setup_nextest() {
  have cargo-nextest && return
  conda_provide nextest cargo-nextest
  expose nextest cargo-nextest
}

setup_peers() {
  # DuckDB checks the extension's signature when it loads it.
  python_provide duckdb duckdb==1.5.5 duckdb-extension-postgres-scanner==1.5.5
  python_provide dlt 'dlt[postgres,parquet]==1.31.0'
  expose_python duckdb
  expose_python dlt
  python_provide openpyxl 'openpyxl==3.1.*' 'psycopg[binary]==3.*'
  expose_python openpyxl
  local version
  for version in 15 18; do TOOLS=$(servers_folder) conda_provide postgres-$version postgresql=$version; done
  have pgloader || ! can_apt || apt_install pgloader
}

setup_fuzzer() {
  apt_provide c++:build-essential
  have cargo-fuzz || cargo install cargo-fuzz --version '^0.13' --locked --debug --root "$TOOLS"
}

setup_linters() {
  cargo fmt --version &> /dev/null || rustup component add rustfmt
  cargo clippy --version &> /dev/null || rustup component add clippy
  conda_provide shellcheck shellcheck=0.11
  expose shellcheck shellcheck
  python_provide mypy mypy "$RATTLER"
  expose mypy mypy
  conda_provide javascript biome=2.4 typescript=5.9 nodejs=22
  expose javascript biome
  # The package's own launcher works only in an activated environment.
  printf '#!/bin/sh\nexec "%s/bin/node" "%s/lib/node_modules/typescript/bin/tsc" "$@"\n' \
    "$TOOLS/javascript" "$TOOLS/javascript" > "$TOOLS/bin/tsc"
  chmod +x "$TOOLS/bin/tsc"
  python_provide jsonschema check-jsonschema
  expose jsonschema check-jsonschema
  conda_provide auditors actionlint=1.7 cargo-deny=0.19
  expose auditors actionlint cargo-deny
  setup_clients
}

# conda-forge's Prometheus lacks it. Debian's is only unpacked, as installing it would add a service.
setup_promtool() {
  have promtool && return
  if can_apt; then apt-get update -qq >&2; fi
  local package=prometheus
  if apt-cache show promtool 2> /dev/null | grep -x 'Package: promtool' > /dev/null; then package=promtool; fi
  apt_unpack $package /usr/bin/promtool
}

setup_lua() {
  conda_provide lua lua=5.1
  expose lua lua
}

setup_clients() {
  conda_provide clients kubernetes-client=$KUBERNETES kubernetes-helm=4
  expose clients kubectl helm
}

setup_builder() { have buildah || docker_answers || apt_install buildah; }

setup_kind() {
  conda_provide kind kubernetes-kind=0.31
  expose kind kind
  setup_clients
}

setup_sandbox() {
  apt_provide containerd:containerd runc:runc /usr/lib/cni/bridge:containernetworking-plugins \
    iptables:iptables ip:iproute2 conntrack:conntrack openssl:openssl busybox:busybox-static /usr/bin/python3:python3
  conda_provide kubernetes kubernetes-server=$KUBERNETES kubernetes-node=$KUBERNETES etcd coredns
  conda_provide postgres postgresql=$POSTGRES
  setup_clients
}

(($#)) || usage
for group in "$@"; do
  declare -F "setup_$group" > /dev/null || usage
done
mkdir -p "$TOOLS/bin"
# Checkouts share the folder.
exec 9> "$TOOLS/.lock"
flock 9
for group in "$@"; do "setup_$group"; done
