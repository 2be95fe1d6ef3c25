# Starting a workload's legs, and waiting for them all.

# Prints why no leg can start, if that is so.
lw_host_fault() {
  lw_found=$(printf '%s\n' "$lw_all" | grep -c .)
  if [ -n "$lw_pin" ] && [ "$lw_found" -lt "$lw_gpus" ]; then
    echo "the host was given $lw_gpus GPUs and finds $lw_found"
  elif [ -n "$lw_containers" ] && [ "$lw_gpus" -gt 0 ] && [ "$lw_found" -gt "$lw_gpus" ]; then
    echo "the host was given $lw_gpus GPUs but sees $lw_found, and cannot tell which are its own: set its gpus to $lw_found"
  else
    lw_pipe_fault "$lw_host_setup"
  fi
}

# A PyTorchJob ends with its master, which would cut short the workers that have yet to record their ending.
lw_await_workers() {
  while [ "$lw_workers" -gt 0 ] && [ -z "$lw_interrupted" ]; do
    case $(head -n 1 "$lw_dir/node-$lw_workers/record" 2>/dev/null) in
      *'"state":"exited"'*) lw_workers=$((lw_workers - 1)) ;;
      *) lw_tick ;;
    esac
  done
}

lw_host() {
  lw_legs='' lw_daemon='' lw_next=1 lw_status=0 lw_all=''
  # shellcheck disable=SC2086 # a list of numbers
  trap 'lw_interrupted=1; kill -TERM $lw_legs 2>/dev/null' TERM INT HUP
  [ -z "$lw_pin" ] || lw_all=$(lw_find_gpus)
  # The local scheduler names the lines of the list that are this workload's.
  [ -z "${LW_GPU_LINES:-}" ] || lw_all=$(printf '%s\n' "$lw_all" | sed -n "$LW_GPU_LINES")
  LW_FAULT=$(lw_host_fault)
  [ -n "$LW_FAULT" ] || "$lw_shell" -e ${lw_pipefail:+-o pipefail} -c "${lw_host_setup:-:}" || LW_FAULT="the host's setup failed"
  if [ -z "$LW_FAULT" ] && [ -n "$lw_containers" ] && ! lw_start_docker; then
    LW_FAULT="no Docker daemon answers, and none would start with overlay2 or fuse-overlayfs"
  fi
  export LW_FAULT
  for lw_settings; do
    [ -z "$lw_interrupted" ] || break
    eval "$lw_settings"
    (
      [ -z "$lw_pin" ] || lw_take_gpus
      if [ -n "$lw_containers" ] && [ -z "$LW_FAULT" ]; then lw_container "$lw_settings"; fi
      exec sh -c "$lw_source" lanewright leg "$lw_settings"
    ) &
    lw_legs="$lw_legs $!" lw_next=$((lw_next + lw_gpus))
  done
  for lw_leg in $lw_legs; do
    # A signal ends a wait early.
    while wait "$lw_leg"; lw_code=$? && kill -0 "$lw_leg" 2>/dev/null; do :; done
    # 137 must get through: it says that a leg's wrapper was killed, and may have left processes.
    [ "$lw_code" -eq 0 ] || [ "$lw_status" -eq 137 ] || lw_status=$lw_code
  done
  [ "$lw_status" -ne 0 ] || lw_await_workers
  [ -z "$lw_daemon" ] || kill "$lw_daemon" 2>/dev/null
  [ -z "$lw_interrupted" ] || lw_leave interrupted
  exit "$lw_status"
}
