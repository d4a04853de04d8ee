# Completion of trackt-health for fish. The program gives the candidates, or exits 3 for a path.

function __trackt_health_candidates
    set -l words (commandline --current-process --tokenize --cut-at-cursor)
    set -l last (commandline --current-token --cut-at-cursor | string unescape)
    set -l program (string replace --regex '^~' $HOME -- $words[1])
    command --query $program; and command $program --complete -- $words "$last" 2>/dev/null
end

complete --command trackt-health --no-files --arguments '(__trackt_health_candidates)'
complete --command trackt-health --force-files \
    --condition '__trackt_health_candidates >/dev/null; test $status = 3'
