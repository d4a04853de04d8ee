# shellcheck shell=bash
# What root does inside the guest.

add_user() {
  useradd --create-home --shell /bin/bash "$1"
  passwd -qd "$1"
}

# as_user USER FUNCTION [ARG...] is no login: it starts no manager, and keeps none alive.
as_user() {
  setpriv --reuid="$1" --regid="$1" --clear-groups env -i -C "/home/$1" "HOME=/home/$1" "USER=$1" \
    PATH=/usr/bin "XDG_RUNTIME_DIR=/run/user/$(id -u "$1")" \
    /opt/checkout/tests/rig/lib/call "$RIG" "${@:2}"
}

# over_ssh USER FUNCTION [ARG...] is a real login. With DISPLAY set, it forwards X11.
over_ssh() {
  local words
  printf -v words ' %q' "$RIG" "${@:2}"
  # shellcheck disable=SC2029 # The words are quoted for the far side.
  ssh -n ${DISPLAY:+-X} "$1@127.0.0.1" "/opt/checkout/tests/rig/lib/call$words"
}

lingers() { [[ -e /var/lib/systemd/linger/$1 ]]; }

is_logged_out() { prints '' loginctl show-user "$1" --value --property=Sessions 2>/dev/null; }

runs_when_logged_out() { wait_until is_logged_out "$1" && wait_limit=45 as_user "$1" timer_runs 2; }
