# shellcheck shell=bash
# Programs from conda-forge, and Python packages, each in a folder of its own under $TOOLS.

# A folder counts as installed once it holds the list it was made from, so an install that was
# interrupted, or whose list has changed, is done again.
is_installed() { [[ -f $1/.installed && $(< "$1/.installed") == "${*:2}" ]]; }
mark_installed() { echo "${*:2}" > "$1/.installed"; }

# python_provide NAME REQUIREMENT...
python_provide() {
  local venv=$TOOLS/$1
  is_installed "$venv" "${@:2}" && return
  python3 -c 'import ensurepip' 2> /dev/null || apt_install python3-venv
  say "Installing ${*:2} into $venv"
  python3 -m venv --clear "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check "${@:2}" >&2
  mark_installed "$venv" "${@:2}"
}

RATTLER='py-rattler==0.30.*'

# conda_provide NAME SPEC...
conda_provide() {
  local prefix=$TOOLS/$1
  is_installed "$prefix" "${@:2}" && return
  say "Installing ${*:2} from conda-forge into $prefix"
  rm -rf "$prefix"
  if have micromamba; then
    micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "${@:2}" >&2
  else
    python_provide rattler "$RATTLER"
    "$TOOLS/rattler/bin/python" "$ROOT/scripts/lib/conda_install.py" "$prefix" "${@:2}"
  fi
  mark_installed "$prefix" "${@:2}"
}

# expose NAME PROGRAM...: only these go on PATH, so that a prefix's other programs shadow nothing.
expose() {
  local program
  for program in "${@:2}"; do
    [[ $TOOLS/bin/$program -ef $TOOLS/$1/bin/$program ]] || ln -sf "../$1/bin/$program" "$TOOLS/bin/"
  done
}

# expose_python NAME: puts an environment's Python on PATH as NAME-python. A link would start it outside its environment.
expose_python() {
  printf '#!/bin/sh\nexec "%s" "$@"\n' "$TOOLS/$1/bin/python" > "$TOOLS/bin/$1-python"
  chmod +x "$TOOLS/bin/$1-python"
}
