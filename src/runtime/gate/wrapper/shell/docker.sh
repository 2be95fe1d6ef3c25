# Running a leg in a container of its own.

# Never vfs: it copies every layer, and the pod is evicted for the space.
lw_start_docker() {
  docker info >/dev/null 2>&1 && return
  command -v dockerd >/dev/null || return
  for lw_driver in overlay2 fuse-overlayfs; do
    dockerd --storage-driver "$lw_driver" --data-root "${LW_DOCKER_ROOT:-/var/lib/docker}/$lw_driver" &
    lw_daemon=$!
    lw_read_clock
    lw_until=$((lw_now + 60))
    while kill -0 "$lw_daemon" 2>/dev/null && [ "$lw_now" -le "$lw_until" ]; do
      docker info >/dev/null 2>&1 && return
      lw_tick
    done
    kill "$lw_daemon" 2>/dev/null
  done
  return 1
}

lw_container() {
  for lw_name in $(env | sed -n 's/^\(LW_SECRETS\{0,1\}_\{0,1\}[0-9]*\)=.*/\1/p'); do
    lw_docker_flags="$lw_docker_flags -e $lw_name"
  done
  # shellcheck disable=SC2086,SC2090 # flags without spaces
  docker run --rm --init --name "lanewright-$lw_mark" $lw_docker_flags -v "$lw_storage:$lw_storage" \
    --entrypoint sh "$lw_image" -c "$lw_source" lanewright leg "$1" &
  lw_client=$!
  trap 'docker rm --force "lanewright-$lw_mark" >/dev/null 2>&1; exit 143' TERM
  wait "$lw_client"
  lw_status=$?
  [ -n "$(lw_header)" ] && exit "$lw_status"
  LW_FAULT="Docker could not start $lw_image (status $lw_status)" exec sh -c "$lw_source" lanewright leg "$1"
}
