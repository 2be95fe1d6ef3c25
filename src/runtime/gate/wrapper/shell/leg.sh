# Starting a leg's setup and command, and watching them.

# shellcheck disable=SC2317,SC2329 # called from a leg's settings
lw_secret() {
  if [ -n "$3" ] && [ -r "$3" ]; then lw_value=$(cat "$3"); else eval "lw_value=\${$2:-}"; fi
  [ -n "$lw_value" ] || lw_broken "the secret for $1 is missing or empty${3:+ ($3)}"
  export "$1=$lw_value"
}

lw_find_shell() {
  lw_shell=$(command -v bash || command -v sh)
  if "$lw_shell" -o pipefail -c : 2>/dev/null; then lw_pipefail=1; fi
}

# Prints why the script $1 may not run, if that is so. Without pipefail, a failure inside a pipe would pass.
lw_pipe_fault() {
  if [ -z "$lw_pipefail" ] && printf '%s\n' "$1" | sed 's/||//g' | grep -q '|'; then
    echo "a command has a | and $lw_shell has no pipefail. Install bash in the image, or drop the pipe"
  fi
}

# $2 ends the mark, so that a server left by setup is not taken for the command's detached work.
lw_launch() {
  lw_exit='' lw_ticks=0 lw_active=$lw_now
  (
    # shellcheck disable=SC3045 # dash spells it -w, bash and BusyBox -x, and the environment covers the rest
    ulimit -S -x "$lw_mark$2" 2>/dev/null || ulimit -S -w "$lw_mark$2" 2>/dev/null
    export LW_MARK="$lw_mark$2"
    set -- "$lw_shell" -e ${lw_pipefail:+-o pipefail} -c "$1"
    # A background job inherits an ignored SIGINT, which no shell can undo.
    if env --default-signal=INT true 2>/dev/null; then set -- "$(command -v env)" --default-signal=INT,QUIT "$@"; fi
    # In a process group of its own, "kill 0" reaches neither this wrapper nor the host's other legs.
    if lw_setsid=$(command -v setsid); then set -- "$lw_setsid" "$@"; fi
    eval "$lw_env"
    exec "$@"
  ) >&3 2>&3 3>&- </dev/null &
  lw_pid=$!
}

# One moment of supervision. Fails when the leg has stalled.
lw_watch() {
  lw_tick
  [ -z "$lw_interrupted" ] || lw_finish interrupted
  [ $((lw_now - lw_began)) -le "$lw_limit" ] || lw_finish timeout
  if [ $((lw_now - lw_beaten)) -ge "$lw_beat" ]; then
    lw_beaten=$lw_now
    lw_record "$1"
    lw_relay lines
  fi
  [ "$lw_stall" -gt 0 ] && [ $((lw_now - lw_looked)) -gt $((lw_stall / 8)) ] || return 0
  lw_looked=$lw_now
  touch "$lw_work.next"
  lw_size=$(($(wc -c <"$lw_log")))
  [ "$lw_size" -eq "$lw_printed" ] || lw_printed=$lw_size lw_active=$lw_now
  [ -z "$(find "$lw_work" -newer "$lw_work.seen" 2>/dev/null | head -n 1)" ] || lw_active=$lw_now
  mv -f "$lw_work.next" "$lw_work.seen"
  [ $((lw_now - lw_active)) -le "$lw_stall" ]
}

# Waits for the launched command until the time $1. Fails when it stalls or that time passes.
lw_await() {
  while kill -0 "$lw_pid" 2>/dev/null; do
    lw_watch running && [ "$lw_now" -le "$1" ] || return 1
  done
  wait "$lw_pid"
  lw_exit=$?
  [ -z "$lw_interrupted" ] || lw_finish interrupted
}

lw_run_setup() {
  lw_until=$((lw_now + lw_setup_limit)) lw_pattern=$lw_result lw_result=''
  while :; do
    lw_launch "$lw_setup" 0
    lw_await "$lw_until" && [ "$lw_exit" -eq 0 ] && lw_result=$lw_pattern && return
    lw_end "$lw_mark"
    lw_attempts=$((lw_attempts - 1)) lw_resume=$((lw_now + lw_pause))
    [ "$lw_attempts" -gt 0 ] && [ "$lw_resume" -lt "$lw_until" ] || lw_finish setup-failed
    lw_say "$lw_id: setup failed; trying again"
    while [ "$lw_now" -lt "$lw_resume" ]; do lw_watch running; done
  done
}

# Sets lw_ending.
lw_run_command() {
  lw_disown_results
  lw_launch "$lw_command" 1
  lw_ending=stalled
  lw_await $((lw_now + lw_limit + 1)) || return
  lw_ticks=0 lw_until=$((lw_now + 2))
  while [ "$lw_exit" -eq 0 ] && [ "$lw_background" != stop ] && [ -n "$(lw_marked "${lw_mark}1")" ]; do
    if [ "$lw_background" = fail ] && [ "$lw_now" -gt "$lw_until" ]; then lw_finish detached-work; fi
    lw_watch detached || return
  done
  [ -z "$lw_interrupted" ] || lw_finish interrupted
  lw_ending=exited
}

lw_leg() {
  trap 'lw_interrupted=1' TERM INT HUP
  lw_read_clock
  lw_began=$lw_now lw_beaten=$lw_now lw_looked=$lw_now
  [ -n "$lw_dir" ] || lw_dir=$(mktemp -d) || lw_leave broken
  [ -d "$lw_dir" ] || { lw_say "$lw_dir is missing: is the shared storage mounted here?" && lw_leave broken; }
  if [ -n "$lw_worker" ]; then
    lw_dir=$lw_dir/node-${RANK:-}
    [ -d "$lw_dir" ] || { lw_say "RANK must be this worker's number, and is '${RANK:-}'" && lw_leave broken; }
    # Two nodes that can see each other's processes must not end them.
    lw_mark=$((lw_mark + RANK))
  fi
  lw_claim
  lw_work=$(cd "$lw_dir/$lw_start" && pwd -P) lw_began=$lw_now
  lw_log=$lw_work.log
  touch "$lw_log" "$lw_work.seen"
  export LEG_ID="$lw_id" LEG_DIR="$lw_work" RUN_TAG="$lw_tag"
  if [ -n "$lw_secrets" ]; then
    # Raw output stays in a private file on this machine, and storage gets it with the secrets hidden.
    lw_private=$(mktemp) || lw_broken "cannot make a temporary file"
    lw_public=$lw_log lw_log=$lw_private
  fi
  lw_open_log
  eval "$lw_load_secrets"
  # A shared host holds every leg's secrets, and each leg keeps only its own.
  lw_number=0
  while [ "$lw_number" -lt "${LW_SECRETS:-0}" ]; do unset "LW_SECRET_$lw_number" && lw_number=$((lw_number + 1)); done
  lw_record running || lw_broken "cannot write to $lw_dir"
  lw_fault=${LW_FAULT:-$(lw_pipe_fault "$lw_setup $lw_command")}
  [ -z "$lw_fault" ] || lw_broken "$lw_fault"
  [ -z "$lw_setup" ] || lw_run_setup
  while lw_run_command; [ "$lw_relaunches" -gt 0 ] && [ -z "$(lw_result_file)" ]; do
    lw_end "${lw_mark}1"
    lw_relaunches=$((lw_relaunches - 1))
    lw_say "$lw_id: $lw_ending before any result; starting it again"
  done
  lw_finish "$lw_ending"
}
