# shellcheck shell=bash
# KDE Plasma on Wayland. KWin draws into a window on Xvfb, which gives screenshots and a mouse.

rig() {
  booted_desktop_rig KDE plasma-workspace plasma-desktop kwin-wayland qt6-wayland kde-cli-tools \
    breeze-icon-theme xvfb xdotool x11-apps x11-xserver-utils
}

run_session() {
  Xvfb :7 -screen 0 1280x800x24 -nolisten tcp -noreset &
  wait_until xset -display :7 q &>/dev/null
  replace_command plasma-kwin_wayland.service \
    env KWIN_COMPOSE=Q kwin_wayland_wrapper --x11-display :7 --width 1280 --height 800 --xwayland
  QT_QUICK_BACKEND=software exec startplasma-wayland
}

start_desktop() {
  export DISPLAY=:7
  wait_for_server
  # The splash screen stands still too, and must not be taken for the empty desktop.
  wait_until not pgrep ksplashqml >/dev/null
}

# The shortcut toggles, and shows a notice for two seconds.
do_not_disturb() {
  local inhibited=false
  [[ $1 == off ]] || inhibited=true
  busctl --user call org.kde.kglobalaccel /component/plasmashell org.kde.kglobalaccel.Component \
    invokeShortcut s 'toggle do not disturb'
  eventually "do-not-disturb is $1" prints "b $inhibited" busctl --user get-property \
    org.freedesktop.Notifications /org/freedesktop/Notifications org.freedesktop.Notifications Inhibited
  sleep 3
}

start_application() {
  kbuildsycoca6 2>/dev/null
  kstart --application "$1"
}
