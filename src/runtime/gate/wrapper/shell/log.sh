# A leg's output, and hiding its secrets.

# Hides each line of a secret that has $1 characters or more.
lw_redact() {
  [ -n "$lw_secrets" ] || { cat; return; }
  LW_NAMES=$lw_secrets awk -v least="$1" 'BEGIN {
    for (n = split(ENVIRON["LW_NAMES"], names, " "); n > 0; n--)
      for (m = split(ENVIRON[names[n]], lines, "[\r\n]"); m > 0; m--) if (length(lines[m]) >= least) hidden[lines[m]] = 1
  } {
    for (value in hidden) {
      done = ""
      while ((at = index($0, value)) > 0) { done = done substr($0, 1, at - 1) "***"; $0 = substr($0, at + length(value)) }
      $0 = done $0
    }
    print
  }'
}

# Output reaches the log through a pipe on descriptor 3, since "echo >/dev/stderr" would empty a file.
lw_open_log() {
  exec 3>>"$lw_log"
  lw_pipe=$(mktemp -u) && mkfifo -m 600 "$lw_pipe" || return 0
  # While descriptor 4 holds both ends, opening either cannot block.
  # shellcheck disable=SC2094 # the two ends of a pipe
  exec 4<>"$lw_pipe" 5<"$lw_pipe" 3>"$lw_pipe" 4>&-
  rm -f "$lw_pipe"
  (trap '' TERM HUP && exec cat <&5 >>"$lw_log" 2>&1 3>&-) &
  lw_copier=$!
  exec 5<&-
}

# A process that could not be ended may hold the pipe open for ever.
lw_close_log() {
  exec 3>&-
  lw_round=0
  while [ -n "$lw_copier" ] && kill -0 "$lw_copier" 2>/dev/null; do
    lw_round=$((lw_round + 1))
    if [ "$lw_round" -le 20 ]; then sleep "$lw_moment"; else kill -KILL "$lw_copier" && break; fi
  done
}

lw_unrelayed() { tail -c "+$((lw_relayed + 1))" "$lw_log" | head -c "$((lw_size - lw_relayed))"; }

# Copies new output to the workload's own log, which the scheduler keeps. Half a line may hold half a secret, so it
# waits unless $1 is "all".
lw_relay() {
  lw_size=$(($(wc -c <"$lw_log")))
  if [ -n "$lw_secrets" ] && [ "$1" != all ] && [ "$lw_size" -gt "$lw_relayed" ]; then
    lw_size=$((lw_size + 1 - $({ lw_unrelayed && echo; } | tail -n 1 | wc -c)))
  fi
  [ "$lw_size" -gt "$lw_relayed" ] || return 0
  lw_unrelayed | lw_redact 4 | tee -a "$lw_public"
  lw_relayed=$lw_size
}
