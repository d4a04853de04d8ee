# shellcheck shell=bash
# An outage on KDE Plasma.

rig() { x11_desktop_rig plasma-workspace plasma-desktop kwin-x11 breeze-icon-theme libgl1-mesa-dri; }

start_desktop() {
  start_x11
  export_to_session XDG_CURRENT_DESKTOP=KDE KDE_FULL_SESSION=true KDE_SESSION_VERSION=5 \
    QT_QUICK_BACKEND=software KWIN_COMPOSE=N
  launch kwin_x11
  launch plasmashell
  wait_for_server
  wait_until xdotool search --onlyvisible --class plasmashell >/dev/null
}
