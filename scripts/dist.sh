#!/usr/bin/env bash
# Packs a release from static binaries that are already built:
#
#   dist.sh BINARIES FOLDER [IMAGE]
#
# BINARIES holds tranche, tranche-operator and kubectl-tranche. IMAGE, with its tag, is the name
# of the image in its archive and in install.yaml: localhost/tranche:VERSION by default.
set -euo pipefail
source "$(dirname "$0")/lib/common.sh"
(($# == 2 || $# == 3)) || usage
"$ROOT/scripts/setup.sh" clients

binaries=$1 folder=$2
chart=$ROOT/charts/tranche
namespace=tranche-system

[[ -x $binaries/tranche ]] || die "$binaries/tranche has not been built"
read -r _ version < <("$binaries/tranche" --version)
[[ $(helm show chart "$chart" | sed -n 's/^appVersion: //p') == "$version" ]] ||
  die "the chart's appVersion is not $version, which the binaries are"
image=${3:-localhost/tranche:$version}
[[ $image =~ ^([^@]+):([^:/@]+)$ ]] || die "the image needs a tag, as in registry.example.com/tranche:$version"
repository=${BASH_REMATCH[1]} tag=${BASH_REMATCH[2]}
name=tranche-$version-linux-$(uname -m)

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir "$stage/$name" "$stage/out"

for program in tranche tranche-operator kubectl-tranche; do
  [[ -x $binaries/$program ]] || die "$binaries/$program has not been built"
  [[ $(readelf --program-headers "$binaries/$program") != *INTERP* ]] || die "$binaries/$program is not static"
  strip -o "$stage/$name/$program" "$binaries/$program"
done
ln -s kubectl-tranche "$stage/$name/kubectl_complete-tranche"
cp "$ROOT/LICENSE" "$stage/$name/"
tar --create --gzip --file "$stage/out/$name.tar.gz" --directory "$stage" --owner 0 --group 0 --sort name "$name"

"$ROOT/scripts/image.sh" "$binaries" "$image" "$stage/out/$name-image.tar"
helm package "$chart" --destination "$stage/out" > /dev/null
cp "$ROOT/crds/tranche.schema.json" "$stage/out/"

{
  echo "# Tranche $version, with the chart's default values: kubectl apply --filename install.yaml"
  printf 'apiVersion: v1\nkind: Namespace\nmetadata:\n  name: %s\n' $namespace
  helm template tranche "$chart" --namespace $namespace \
    --set-string "image.repository=$repository" --set-string "image.tag=$tag"
} > "$stage/out/install.yaml"

(cd "$stage/out" && sha256sum -- * > ../SHA256SUMS)
mkdir -p "$folder"
cp "$stage"/out/* "$stage/SHA256SUMS" "$folder/"
say "Packed Tranche $version into $folder, with the image $image"
