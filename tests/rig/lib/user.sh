# shellcheck shell=bash
# What the user inside a rig sets up, and looks at.

trackt-health() { ~/.local/bin/trackt-health "$@"; }

shorten_timer() {
  local folder=~/.config/systemd/user/trackt-health.timer.d
  mkdir -p $folder
  printf '[Timer]\nOnStartupSec=4s\nOnUnitActiveSec=4s\n' >$folder/short.conf
}

# set_verdict CHECK VERDICT [REASON]
set_verdict() {
  mkdir -p ~/verdicts
  printf '{"verdict": "%s", "reasons": ["%s"]}' "$2" "${3:-fine}" >~/verdicts/.new
  mv ~/verdicts/.new ~/verdicts/"$1"
}

# Writes a config of checks that obey set_verdict, and of a hook that appends to ~/notified.
watch_checks() {
  local check config=~/.config/trackt-health/config.toml
  mkdir -p "${config%/*}"
  cat >$config <<'END'
[notify.file]
command = 'echo "$TRACKT_HEALTH_MESSAGE" | head -n 1 >>notified'
END
  : >~/notified
  for check; do
    set_verdict "$check" OK
    printf '[checks.%s]\ncommand = ["cat", "verdicts/%s"]\n' "$check" "$check" >>$config
  done
}

# Something for our item to displace.
leave_a_note() { printf 'Status: INFO\r\nmy own words \377\n' | tee ~/note >~/USER_ATTENTION.md; }

note_is_back() { cmp -s ~/note ~/USER_ATTENTION.md; }

# requested CHECK
requested() { grep -qs '^Status: REQUEST' ~/USER_ATTENTION.md && grep -q "$1" ~/USER_ATTENTION.md; }

# logged COUNT PATTERN
logged() { has_lines "$1" "$2" ~/.local/state/trackt-health/alerts.log; }

hook_calls() { wc -l <~/notified; }

last_run() { stat --format=%y ~/.local/state/trackt-health/last_run 2>/dev/null; }

# timer_runs COUNT waits for that many more runs.
timer_runs() {
  local run before
  for ((run = 0; run < $1; run++)); do
    before=$(last_run) || true
    wait_until not prints "$before" last_run || return
  done
}

# For a rig that runs on this machine: a home folder among its results, and none of the caller's settings.
enter_scratch_home() {
  export HOME=$RIGS_CACHE/results/$RIG/home
  mkdir -p ~/.local/bin ~/.config/trackt-health ~/run
  unset "${!XDG_@}" "${!TRACKT_@}" {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY {,WAYLAND_}DISPLAY
  export XDG_RUNTIME_DIR=~/run DBUS_{SESSION,SYSTEM}_BUS_ADDRESS="unix:path=$HOME/no-bus"
  cd ~ || exit
}

# finds CHECK VERDICT [PATTERN] runs the check. A caller who has not installed the product has tester run it.
finds() {
  if [[ ! -e ~/.local/bin/trackt-health ]]; then
    as_user tester finds "$@"
  else
    local output
    output=$(trackt-health check "$1" 2>&1) || true
    echo "$output"
    grep -qzE "\b$2\b.*${3:-}" <<<"$output"
  fi
}
