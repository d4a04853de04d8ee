# shellcheck shell=bash
# Pushes to a real ntfy server on loopback, built in and through the recipes.

rig() {
  need_packages curl jq apprise iproute2
  command -v ntfy >/dev/null || need_conda_forge ntfy ntfy
  # A network of its own, so that its port is free and nothing leaves this machine.
  unshare --net --pid --fork --kill-child "${checkout:?}/tests/rig/lib/call" "$RIG" push_to_ntfy
}

server=http://127.0.0.1:8080

push_to_ntfy() {
  ip link set lo up
  enter_scratch_home
  ln -s "$RIGS_BINARY" ~/.local/bin/trackt-health
  start_server
  set_verdict größe OK
  printf '[checks."größe"]\ncommand = ["cat", "verdicts/größe"]\n' >.config/trackt-health/config.toml
  logins
  one_outage
  forty_failures
}

start_server() {
  export NTFY_AUTH_FILE=~/users.db NTFY_AUTH_DEFAULT_ACCESS=deny-all NTFY_CONFIG_FILE=~/server.yml
  touch "$NTFY_CONFIG_FILE"
  ntfy serve --listen-http "${server#http://}" --visitor-request-limit-burst 500 >server.log 2>&1 &
  eventually "the server answers" curl -fso /dev/null $server/v1/health
  NTFY_PASSWORD=p@ss ntfy user add --role=admin me
  ntfy access everyone 'open-*' write
  ntfy token add me 2>&1 | grep -o 'tk_[a-z0-9]*' >token.txt
}

# last TOPIC FILTER prints a part of the last message.
last() { curl -fsS -u me:p@ss "$server/$1/json?poll=1" | jq -rs "last | $2"; }

logins() {
  local add=(trackt-health notify add --service ntfy)
  assert "a token logs in" "${add[@]}" token $server/by-token --token-file token.txt
  assert "a password logs in" "${add[@]}" password "${server/\/\////me:p%40ss@}/by-password"
  assert "no login is refused" not "${add[@]}" nobody $server/by-nobody
  trackt-health notify remove nobody
  expect "the test arrived" prints "$HOSTNAME: TEST of trackt-health" last by-password .title
}

# recipe NAME adds that hook from the manual, aimed at the topic open-NAME.
recipe() {
  sed -n "/^\[notify\.$1\]/,/^\`\`\`/p" "$checkout/docs/recipes.md" |
    sed "\$d; s|https://push.example.org/alerts|$server/open-$1|" >>.config/trackt-health/config.toml
}

one_outage() {
  recipe curl
  recipe apprise
  echo "ntfy://${server#http://}/open-apprise" >.config/apprise.txt
  local step topic
  for step in DEGRADED:3 DOWN:4; do
    set_verdict größe "${step%:*}" '<b>ä</b> *not bold*'
    trackt-health run
    expect "${step%:*} has its title and priority" \
      prints "$HOSTNAME: größe is ${step/:/ }" last by-token '"\(.title) \(.priority)"'
  done
  for topic in by-token open-curl open-apprise; do
    expect "$topic has the reason as it was" \
      prints true last $topic '.message | contains("<b>ä</b> *not bold*")'
  done
  set_verdict größe OK
  trackt-health run
  expect "the recovery is quiet" prints 2 last by-token .priority
}

forty_failures() {
  local number topic
  set_verdict größe DOWN "$(printf '€%.0s' {1..600})"
  for number in {1..40}; do
    printf '[checks.c%060d]\ncommand = ["cat", "verdicts/größe"]\n' "$number"
  done >>.config/trackt-health/config.toml
  trackt-health run
  expect "forty failures are one message that names them all" \
    prints 41 last by-token '[.message | scan(" is DOWN")] | length'
  for topic in by-token open-curl; do
    expect "$topic has it as text" prints true last $topic '.message | length > 2000'
  done
}
