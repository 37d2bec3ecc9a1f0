# shellcheck shell=bash
# Building images from files on this machine, with no base image to pull.

# stage_libraries FOLDER PROGRAM...: copies the shared libraries that the programs load to the
# same paths under the folder. Static programs have none.
stage_libraries() {
  mkdir -p "$1"
  { ldd "${@:2}" 2> /dev/null || true; } |
    sed -n 's|^\t[^/]*\(/.*\) (0x.*|\1|p' |
    xargs --no-run-if-empty --delimiter='\n' realpath --no-symlinks | sort -u |
    xargs --no-run-if-empty --delimiter='\n' cp --dereference --parents --target-directory="$1"
}

# build_image DOCKERFILE CONTEXT NAME [ARCHIVE]: leaves the image in the archive, if one is named,
# and otherwise in the builder's store.
build_image() (
  dockerfile=$1 context=$2 name=$3 archive=${4:-}
  chmod -R a+rX "$context"
  if docker_answers; then
    docker build --quiet --file "$dockerfile" --tag "$name" "$context" > /dev/null
    if [[ $archive ]]; then
      docker save --output "$archive" "$name"
      docker rmi "$name" > /dev/null
    fi
    exit
  fi
  buildah=(buildah)
  if [[ $archive ]]; then
    store=$(mktemp -d)
    trap 'rm -rf "$store"' EXIT
    buildah+=(--storage-driver vfs --root "$store/root" --runroot "$store/run")
  fi
  "${buildah[@]}" build --quiet --isolation chroot --format docker \
    --file "$dockerfile" --tag "$name" "$context" > /dev/null
  if [[ $archive ]]; then
    rm -f "$archive"
    "${buildah[@]}" push --quiet "$name" "docker-archive:$archive:$name"
  fi
)
