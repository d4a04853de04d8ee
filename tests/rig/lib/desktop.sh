# shellcheck shell=bash
# Runs a desktop with a real user manager, in namespaces that end with the rig. Its rig gives
# start_desktop, and replaces grab_screen and stay_active unless it is on X11.

# desktop_rig PACKAGE...
desktop_rig() {
  need_packages iproute2
  # Each desktop has a root of its own, or the bus could start another one's server.
  debian_root "$RIG" systemd dbus dbus-user-session libglib2.0-bin procps netpbm \
    fonts-dejavu-core adwaita-icon-theme librsvg2-common "$@"
  unshare --mount --net --ipc --uts tests/rig/lib/call "$RIG" enter_desktop_root
}

x11_desktop_rig() { desktop_rig xvfb xdotool x11-apps x11-xserver-utils "$@"; }

enter_desktop_root() {
  local root=$RIGS_CACHE/roots/$RIG results=$RIGS_CACHE/results/$RIG
  ip link set lo up
  hostname plexus
  mount --bind "$root" "$root"
  for folder in proc sys; do mount --rbind /$folder "$root/$folder"; done
  for folder in tmp opt dev/shm; do mount -t tmpfs tmpfs "$root/$folder"; done
  install -d -m 1777 "$root"/{tmp/.X11-unix,opt/results} "$results"
  mount --bind "$results" "$root/opt/results"
  copy_checkout "$root/opt/checkout"
  exec chroot "$root" /opt/checkout/tests/with-user-manager \
    /opt/checkout/tests/rig/lib/call "$RIG" desktop_outage
}

# As a session does, for the programs that the bus and the manager start.
export_to_session() {
  export "${@?}"
  dbus-update-activation-environment --systemd "$@"
}

# The desktop's own programs. Some refuse to start with no system bus, so they get an empty one.
launch() {
  [[ -S /tmp/system-bus ]] || dbus-daemon --session --fork --address=unix:path=/tmp/system-bus
  DBUS_SYSTEM_BUS_ADDRESS=unix:path=/tmp/system-bus "$@" &>>/opt/results/desktop.log &
}

start_x11() {
  export_to_session DISPLAY=:7 XDG_SESSION_TYPE=x11 LIBGL_ALWAYS_SOFTWARE=1 NO_AT_BRIDGE=1
  launch Xvfb :7 -screen 0 1024x768x24 -nolisten tcp -noreset
  wait_until xset q &>/dev/null
}

wait_for_server() { gdbus wait --session --timeout 180 org.freedesktop.Notifications; }

grab_screen() { xwd -root -silent | xwdtopnm -quiet | pamdepth -quiet 255; }

# A desktop may keep any banner up for as long as nobody is at the desk.
stay_active() { xdotool mousemove $((100 + RANDOM % 50)) 500; }
