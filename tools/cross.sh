# What the scripts that cross-compile share. Source it, and set TENON_SYSROOT.
# shellcheck shell=bash
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

# apt-get with a state of its own, in $TENON_SYSROOT/apt, so that the system's stays as it is.
private_apt() {
  local state=$TENON_SYSROOT/apt
  mkdir -p "$state"/{lists,archives}/partial
  touch "$state/status"
  apt-get -qq -o APT::Sandbox::User="$(id -un)" -o Dir::State="$state" \
    -o Dir::State::status="$state/status" -o Dir::Cache="$state" "$@"
}

# fill_sysroot CONTENTS FUNCTION
# Does nothing if the folder was last filled with the same contents.
fill_sysroot() {
  local stamp=$TENON_SYSROOT/contents.stamp
  [[ -f $stamp && $(<"$stamp") == "$1" ]] && return
  echo "setup: filling $TENON_SYSROOT" >&2
  rm -rf "$TENON_SYSROOT"
  mkdir -p "$TENON_SYSROOT"
  "$2"
  rm -rf "$TENON_SYSROOT/apt"
  echo "$1" >"$stamp"
}
