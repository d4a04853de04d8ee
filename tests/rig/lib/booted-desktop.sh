# shellcheck shell=bash
# Logs a user in to a whole Wayland session on Debian 13, through PAM and logind. Besides what
# desktop.sh asks for, its rig gives these functions:
#
#   run_session                    becomes the session, as a display manager would start it
#   do_not_disturb on|off
#   start_application NAME         starts NAME.desktop as the desktop's menu would

# booted_desktop_rig XDG_CURRENT_DESKTOP PACKAGE...
booted_desktop_rig() {
  need_packages procps
  debian=trixie debian_root "$RIG" systemd-sysv libpam-systemd dbus-broker dbus-user-session dbus-bin \
    libglib2.0-bin libnotify-bin procps netpbm fonts-dejavu-core adwaita-icon-theme librsvg2-common \
    libgl1-mesa-dri "${@:2}"
  boot_root
  in_root useradd --create-home --uid 1000 tester
  in_root systemd-run --quiet --unit=login --uid=tester --property=PAMName=login \
    --working-directory=/home/tester --setenv={XDG_CURRENT_DESKTOP,XDG_SESSION_DESKTOP}="$1" \
    --setenv={XDG_SESSION_TYPE=wayland,XDG_SESSION_CLASS=user,XDG_SEAT=seat0,LIBGL_ALWAYS_SOFTWARE=1} \
    /opt/checkout/tests/rig/lib/call "$RIG" run_session
  wait_limit=300 eventually "the session starts" \
    as_tester systemctl --user --quiet is-active graphical-session.target 2>/dev/null
  in_session booted_desktop_story
}

booted_desktop_story() {
  systemctl --version | head -n 1
  assert "logind has a Wayland session" prints wayland loginctl show-session auto --value --property=Type
  assert "the bus is dbus-broker" systemctl --user --quiet is-active dbus-broker.service
  desktop_outage
  four_checks_at_once
  outage_under_do_not_disturb
  crashed_application
}

# replace_command UNIT COMMAND... is for a unit of the session that would look for a real screen.
replace_command() {
  mkdir -p ~/.config/systemd/user/"$1.d"
  printf '[Service]\nTimeoutStartSec=300\nExecStart=\nExecStart=%s\n' "${*:2}" \
    >~/.config/systemd/user/"$1.d"/rig.conf
  systemctl --user daemon-reload
}
