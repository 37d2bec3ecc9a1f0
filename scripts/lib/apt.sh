# shellcheck shell=bash
# Debian and Ubuntu packages.

can_apt() { is_root && have apt-get; }

# apt_provide PROGRAM:PACKAGE...: installs the packages whose program (a name or a path) is missing.
apt_provide() {
  local pair missing=()
  for pair in "$@"; do
    have "${pair%%:*}" || missing+=("${pair#*:}")
  done
  ((${#missing[@]} == 0)) || apt_install "${missing[@]}"
}

# Debian starts a service when it installs one, and again at every boot. We want only the programs.
apt_install() (
  can_apt || die "these packages are needed, and installing them takes root and apt-get: $*"
  say "Installing $* with apt-get"
  policy=/usr/sbin/policy-rc.d
  if [[ ! -e $policy ]]; then
    trap 'rm -f "$policy"' EXIT
    printf '#!/bin/sh\nexit 101\n' > $policy
    chmod +x $policy
  fi
  new_services=()
  for service in postgresql pgbouncer containerd ssh; do
    [[ -e /lib/systemd/system/$service.service ]] || new_services+=("$service")
  done
  apt-get update -qq >&2
  DEBIAN_FRONTEND=noninteractive apt-get install -qq -o DPkg::Lock::Timeout=300 \
    --no-install-recommends --no-remove "$@" > /dev/null
  for service in "${new_services[@]}"; do
    if [[ -e /lib/systemd/system/$service.service ]] && have systemctl; then
      systemctl --quiet disable "$service"
      [[ ! -e /lib/systemd/system/$service.socket ]] || systemctl --quiet disable "$service.socket"
    fi
  done
)

# apt_unpack PACKAGE PROGRAM_PATH: without root, unpacks a package and the libraries it lacks into $TOOLS.
apt_unpack() (
  package=$1 program=$2
  have apt-get || die "install $package with this system's package manager"
  say "Unpacking $package into $TOOLS"
  rm -rf "${TOOLS:?}/$package"
  mkdir -p "$TOOLS/$package"
  cd "$TOOLS/$package" || exit
  apt-get install --simulate --no-install-recommends "$package" |
    awk '$1 == "Inst" && $2 ~ /^lib/ { print $2 }' | xargs apt-get download -qq "$package"
  for archive in *.deb; do dpkg-deb --extract "$archive" .; done
  printf '#!/usr/bin/env bash\nLD_LIBRARY_PATH=%q exec %q "$@"\n' \
    "$PWD/usr/lib/$(uname -m)-linux-gnu" "$PWD$program" > launcher
  chmod +x launcher
  ln -sf "$PWD/launcher" "$TOOLS/bin/${program##*/}"
)
