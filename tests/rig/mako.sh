# shellcheck shell=bash
# An outage on sway with mako, under Wayland.

rig() { desktop_rig sway mako-notifier grim; }

start_desktop() {
  printf 'xwayland disable\noutput * resolution 1024x768 bg #445566 solid_color\n' >/tmp/sway.conf
  launch env WLR_BACKENDS=headless WLR_RENDERER=pixman WLR_LIBINPUT_NO_DEVICES=1 \
    sway --config /tmp/sway.conf
  wait_until test -S "$XDG_RUNTIME_DIR/wayland-1"
  export_to_session WAYLAND_DISPLAY=wayland-1 XDG_SESSION_TYPE=wayland
  # By default nothing expires, and any toast would last the 20 s.
  launch mako --default-timeout 10000
  wait_for_server
}

grab_screen() { grim -t ppm -; }

# mako does not care.
stay_active() { :; }
