# shellcheck shell=bash
# An outage on GNOME Shell.

rig() { x11_desktop_rig gnome-shell gjs libgl1-mesa-dri; }

start_desktop() {
  start_x11
  export_to_session XDG_CURRENT_DESKTOP=GNOME
  gsettings set org.gnome.shell welcome-dialog-last-shown-version 999
  # The flag allows Eval.
  launch gnome-shell --x11 --unsafe-mode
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
