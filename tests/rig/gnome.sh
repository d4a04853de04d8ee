# shellcheck shell=bash
# GNOME on Wayland.

rig() { booted_desktop_rig GNOME gnome-shell gnome-session gjs fonts-cantarell; }

run_session() {
  gsettings set org.gnome.shell welcome-dialog-last-shown-version 999
  gsettings set org.gnome.desktop.session idle-delay 0
  # Unsafe mode allows Eval and screenshots.
  replace_command org.gnome.Shell@wayland.service \
    gnome-shell --headless --virtual-monitor 1280x800 --no-x11 --unsafe-mode
  exec gnome-session
}

start_desktop() {
  wait_for_server
  wait_until in_shell '!Main.layoutManager._startingUp'
  wait_until in_shell 'Main.overview.hide(); !Main.overview.visible'
  # With no GPU it turns animations off, and then banners queue otherwise than people see them do.
  in_shell 'const settings = imports.gi.St.Settings.get();
    if (!settings.enable_animations) settings.uninhibit_animations();
    settings.enable_animations'
  # Unsafe mode posts a notice of its own.
  in_shell 'Main.messageTray.getSources().forEach(source => source.destroy()); true'
}

# True if this JavaScript is.
in_shell() {
  prints "(true, 'true')" gdbus call --session --dest org.gnome.Shell \
    --object-path /org/gnome/Shell --method org.gnome.Shell.Eval "$1"
}

grab_screen() {
  gdbus call --session --dest org.gnome.Shell --object-path /org/gnome/Shell/Screenshot \
    --method org.gnome.Shell.Screenshot.Screenshot false false /tmp/screen.png >/dev/null
  pngtopnm -quiet /tmp/screen.png
}

# GNOME keeps any banner up for as long as nobody is at the desk.
stay_active() {
  in_shell "globalThis.mouse ??= global.stage.context.get_backend().get_default_seat().create_virtual_device(0);
    mouse.notify_absolute_motion(0, $((100 + RANDOM % 50)), 500); true"
}

# A banner that stayed would hold back those of other programs, so DEGRADED belongs in the list.
keeps_degraded() {
  ! shows_banner_after_20s "$1" || return
  in_shell 'Main.panel.statusArea.dateMenu.menu.open(); true'
  sleep 2
  shoot "$1-list"
  in_shell 'Main.panel.statusArea.dateMenu.menu.close();
    Main.messageTray.getSources().flatMap(source => source.notifications)
      .some(notification => notification.title.includes("DEGRADED"))'
}

do_not_disturb() {
  local banners=true
  [[ $1 == off ]] || banners=false
  gsettings set org.gnome.desktop.notifications show-banners $banners
}

start_application() {
  in_shell "imports.gi.Shell.AppSystem.get_default().lookup_app('$1.desktop').launch(0, -1, 0); true"
}
