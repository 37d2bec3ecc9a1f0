#!/usr/bin/env bash
# Prints the path of an image archive made from local programs, since the sandbox reaches no registry:
#
#   image.sh busybox    localhost/busybox:1, which is also the pause image
#   image.sh postgres   localhost/postgres:1, which stands in for the official image
#   image.sh python     localhost/python:1, with this machine's Python
set -euo pipefail
source "$(dirname "$0")/../../../scripts/lib/common.sh"
source "$ROOT/scripts/lib/images.sh"

stage_busybox() {
  local applet
  install -D "$(command -v busybox)" root/bin/busybox
  stage_libraries root root/bin/busybox
  for applet in $(busybox --list | grep -vx busybox); do ln -s busybox "root/bin/$applet"; done
  printf 'FROM scratch\nCOPY root/ /\nENV PATH=/bin\n' > Dockerfile
  echo 'CMD ["sh", "-c", "trap exit TERM; sleep 2147483647 & wait"]' >> Dockerfile
}

# The server looks for its time zones under the folder it was installed in, so that path is kept.
stage_postgres() {
  local prefix=$TOOLS/postgres programs
  programs=("$prefix"/bin/{initdb,postgres,psql,dropdb,pg_dump,pg_dumpall,pg_ctl,pg_isready})
  stage_busybox
  cp "$(command -v flock)" root/bin/ --remove-destination
  stage_libraries root root/bin/flock "${programs[@]}"
  cp -RL --parents -t root "${programs[@]}" /usr/lib/locale/C.[uU]* "$prefix"/lib/{plpgsql,dict_snowball}.so \
    "$prefix"/share/{*.sql,*.txt,*.sample,postgres.bki,extension,timezonesets,tsearch_data,zoneinfo}
  mkdir -p root/etc
  echo 'postgres:x:999:999::/var/lib/postgresql:/bin/sh' > root/etc/passwd
  printf 'ENV PATH="%s/bin:/bin"\nSTOPSIGNAL SIGINT\n' "$prefix" >> Dockerfile
}

# The runner of the tests is linked dynamically, and wants libgcc beside Python's own libraries.
stage_python() {
  local library
  library=$(/usr/bin/python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')
  mkdir root
  cp -L --parents -t root /usr/bin/python3
  tar -ch --exclude={test,'config-*',idlelib,tkinter,lib2to3,ensurepip} -C / "${library#/}" | tar -x -C root
  stage_libraries root /usr/bin/python3 "$library"/lib-dynload/_{json,decimal}*.so "$(command -v apt-get)"
  printf 'FROM scratch\nCOPY root/ /\nENV PATH=/usr/bin\n' > Dockerfile
}

[[ $* == busybox || $* == postgres || $* == python ]] || usage
archive=$TOOLS/images/$1-$(cat "$0" "$TOOLS/postgres/.installed" | sha256sum | cut -c -12).tar
if [[ ! -f $archive ]]; then
  "$ROOT/scripts/setup.sh" builder
  mkdir -p "$TOOLS/images"
  work=$(mktemp -d "$TOOLS/images/staging.XXXXXX")
  trap 'rm -rf "$work"' EXIT
  cd "$work"
  "stage_$1"
  build_image Dockerfile . "localhost/$1:1" image.tar
  mv image.tar "$archive"
fi
echo "$archive"
