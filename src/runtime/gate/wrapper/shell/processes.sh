# Finding and ending a leg's processes.

# A leg's processes carry its mark twice: in their environment, and as a limit that Linux no longer enforces.
# The limit survives setsid, env -i and a rewritten process title.
lw_marked() {
  if [ ! -r /proc/self/stat ]; then
    # shellcheck disable=SC2009 # pgrep cannot see the environment
    ps -AEww -o pid=,command= | grep -E "[L]W_MARK=($1)" | awk '{ print $1 }'
    return
  fi
  grep -lsE "(LW_MARK=|^Max file locks +)($1)" /proc/[0-9]*/limits /proc/[0-9]*/environ |
    while IFS=/ read -r _ _ lw_process _; do
      grep -qs '^State:.[^ZX]' "/proc/$lw_process/status" && echo "$lw_process"
    done
}

lw_end() {
  lw_round=0
  while lw_pids=$(lw_marked "$1"); [ -n "$lw_pids" ] && [ "$lw_round" -lt 30 ]; do
    # shellcheck disable=SC2086 # a list of numbers
    if [ "$lw_round" -eq 0 ]; then kill -TERM $lw_pids; elif [ "$lw_round" -ge 15 ]; then kill -KILL $lw_pids; fi
    sleep "$lw_moment"
    lw_round=$((lw_round + 1))
  done 2>/dev/null
}
