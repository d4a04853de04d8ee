# shellcheck shell=bash
# An outage on xfce.

rig() { x11_desktop_rig xfce4-notifyd xfconf xfwm4; }

start_desktop() {
  start_x11
  export_to_session XDG_CURRENT_DESKTOP=XFCE
  xsetroot -solid '#445566'
  launch xfwm4 --compositor=off
  launch /usr/lib/*/xfce4/notifyd/xfce4-notifyd
  wait_for_server
}
