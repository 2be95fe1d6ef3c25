# What the poller reads: which start this is, its state, its result and its ending.

# The newest match that is a plain file inside this start's own folder.
lw_result_file() {
  [ -n "$lw_result" ] && [ -n "$lw_work" ] || return 0
  # shellcheck disable=SC2012,SC2086 # the pattern must expand, and only ls sorts by time
  ls -td "$lw_work"/$lw_result 2>/dev/null | while IFS= read -r lw_file; do
    [ -f "$lw_file" ] && [ ! -L "$lw_file" ] || continue
    [ ! -e "$lw_work.stale" ] || ! grep -qxF "$(lw_version "$lw_file")" "$lw_work.stale" || continue
    case $(cd "${lw_file%/*}" && pwd -P)/ in "$lw_work"/*) printf '%s\n' "$lw_file" && break ;; esac
  done
}

# Versions are matched and never ordered, since the clock may step back between two writes.
lw_version() { printf '%s %s\n' "$(date -r "$1" +%s)" "$1"; }

# What setup or an abandoned launch wrote is no result of the next launch, whose own must fall in another second.
lw_disown_results() {
  [ -n "$(lw_result_file)" ] || return 0
  # shellcheck disable=SC2086 # the pattern must expand
  for lw_file in "$lw_work"/$lw_result; do
    lw_version "$lw_file" >>"$lw_work.stale" || lw_broken "cannot write to $lw_dir"
  done
  sleep 1
}

# Nor is what a leg writes on being told to end, so its last record gets a copy from before.
lw_keep_result() {
  lw_file=$(lw_result_file) lw_result=''
  [ -z "$lw_file" ] || { head -c 1048577 "$lw_file" >"$lw_work.kept" && lw_kept=$lw_work.kept; }
}

# One file, replaced whole, so that a state is never read with an older result: a header, the log's tail, the result.
lw_record() {
  lw_beats=$((lw_beats + 1))
  lw_file=${lw_kept:-$(lw_result_file)}
  lw_tail=$(tail -c 65536 "$lw_log" | tr -d '\000' | lw_redact 4 | tail -c 4000)
  {
    printf '{"version":1,"tag":"%s","leg":"%s","start":%s,"beat":%s,"state":"%s","exit":%s}\n%s\000' \
      "$lw_tag" "$lw_id" "$lw_start" "$lw_beats" "$1" "${lw_exit:-null}" "$lw_tail"
    # A shorter secret could match part of a number.
    [ -z "$lw_file" ] || { printf '\000' && head -c 1048577 "$lw_file" | lw_redact 8; }
  } >"$lw_dir/record.$lw_start.tmp" && chmod 644 "$lw_dir/record.$lw_start.tmp" &&
    mv -f "$lw_dir/record.$lw_start.tmp" "$lw_dir/record"
}

lw_header() { head -n 1 "$lw_dir/record" 2>/dev/null; }

# Without shared storage only the exit status travels, so the wrapper's own endings have theirs.
lw_leave() {
  case $1 in
    exited) exit "$lw_exit" ;;
    timeout) exit 124 ;;
    stalled) exit 123 ;;
    detached-work) exit 122 ;;
    setup-failed) exit 121 ;;
    interrupted) exit 143 ;;
    *) exit 120 ;;
  esac
}

lw_finish() {
  lw_keep_result
  lw_end "$lw_mark"
  lw_close_log
  lw_record "$1" || lw_say "cannot write to $lw_dir"
  lw_relay all
  rm -f "$lw_work.kept"
  [ "$lw_public" = /dev/null ] || rm -f "$lw_log"
  lw_say "$lw_id: $1${lw_exit:+, status $lw_exit}"
  [ -n "$lw_storage" ] || rm -rf "${lw_dir:?}"
  lw_leave "$1"
}

lw_broken() {
  lw_say "$*" >>"$lw_log"
  lw_finish broken
}

# A workload can start twice: requeued after preemption, or created twice. A later start waits while the earlier one
# beats, repeats its ending if it had one, and otherwise begins afresh in a folder of its own.
lw_claim() {
  lw_start=1
  until mkdir "$lw_dir/$lw_start" 2>/dev/null; do
    [ -d "$lw_dir/$lw_start" ] || { lw_say "cannot write to $lw_dir" && lw_leave broken; }
    lw_seen='' lw_active=$lw_now
    while [ ! -d "$lw_dir/$((lw_start + 1))" ] && [ $((lw_now - lw_active)) -le $((lw_beat * 12 + 30)) ]; do
      lw_line=$(lw_header)
      lw_state=${lw_line##*'"state":"'} && lw_state=${lw_state%%'"'*}
      lw_exit=${lw_line##*:} && lw_exit=${lw_exit%?}
      case $lw_line in *'"start":'"$lw_start",*'"interrupted"'*) break ;; esac
      case $lw_state in '' | running | detached | interrupted) ;; *) lw_leave "$lw_state" ;; esac
      [ "$lw_line" = "$lw_seen" ] || lw_seen=$lw_line lw_active=$lw_now
      [ -z "$lw_interrupted" ] || lw_leave interrupted
      lw_tick
    done
    lw_start=$((lw_start + 1)) lw_exit=''
  done
}
