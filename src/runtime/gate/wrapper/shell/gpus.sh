# Finding a host's GPUs, and giving each leg its own.

# KFD lists the GPUs in ROCm's own order, each with its render node. Card numbers follow neither.
lw_amd_gpus() {
  lw_index=0 lw_node=0 lw_nodes=$lw_root/sys/class/kfd/kfd/topology/nodes
  while [ -d "$lw_nodes/$lw_node" ]; do
    lw_minor=$(sed -n 's/^drm_render_minor \([1-9][0-9]*\)$/\1/p' "$lw_nodes/$lw_node/properties" 2>/dev/null)
    if [ -n "$lw_minor" ] && (: <"$lw_root/dev/dri/renderD$lw_minor") 2>/dev/null; then
      echo "amd $lw_index /dev/dri/renderD$lw_minor"
      lw_index=$((lw_index + 1))
    fi
    lw_node=$((lw_node + 1))
  done
}

# The lines that a list such as 2,0 names, or all of them if it is empty.
lw_pick() {
  awk -v list="$1" 'list == "" { print } { line[NR - 1] = $0 }
    END { n = split(list, ids, ","); for (i = 1; i <= n; i++) if (ids[i] in line) print line[ids[i]] }'
}

lw_nvidia_cards() { nvidia-smi --query-gpu=uuid --format=csv,noheader 2>/dev/null | grep '^GPU-'; }

lw_find_gpus() {
  lw_named=${ROCR_VISIBLE_DEVICES:-}${HIP_VISIBLE_DEVICES:-}
  # Beside NVIDIA cards, an AMD GPU that no variable names is the CPU's own graphics.
  if [ -n "$(lw_amd_gpus)" ] && { [ -n "$lw_named" ] || [ -z "$(lw_nvidia_cards)" ]; }; then
    # HIP's list counts within ROCr's. CUDA's counts only alone, since Slurm sets it to the same as ROCr's.
    if [ -n "$lw_named" ]; then lw_given=${HIP_VISIBLE_DEVICES:-}; else lw_given=${CUDA_VISIBLE_DEVICES:-}; fi
    lw_amd_gpus | lw_pick "${ROCR_VISIBLE_DEVICES:-}" | lw_pick "$lw_given"
    return
  fi
  case ${NVIDIA_VISIBLE_DEVICES:-} in GPU-* | MIG-*) lw_given=$NVIDIA_VISIBLE_DEVICES ;; *) lw_given='' ;; esac
  lw_given=${CUDA_VISIBLE_DEVICES-${lw_given:-$(lw_nvidia_cards)}}
  printf '%s\n' "$lw_given" | tr , '\n' | sed -n -E 's/^([0-9]+|(GPU|MIG)-[^ ]+)$/nvidia \1 -/p'
}

# Takes lw_gpus GPUs, from line lw_next of the list, for the leg that this subshell is about to become.
lw_take_gpus() {
  lw_mine=$(printf '%s\n' "$lw_all" | tail -n "+$lw_next" | awk -v n="$lw_gpus" 'NR <= n')
  lw_ids=$(printf '%s\n' "$lw_mine" | awk '{ printf "%s%s", (NR > 1 ? "," : ""), $2 }')
  lw_own=$(printf '%s\n' "$lw_mine" | awk 'NF { printf "%s%s", (NR > 1 ? "," : ""), NR - 1 }')
  # shellcheck disable=SC2089 # Docker wants the quotes around a list of devices
  case ${lw_containers:+container-}${lw_mine%% *} in
    container-amd)
      lw_docker_flags="$lw_docker_flags --security-opt seccomp=unconfined"
      lw_docker_flags="$lw_docker_flags -e ROCR_VISIBLE_DEVICES=$lw_own -e HIP_VISIBLE_DEVICES=$lw_own"
      for lw_device in /dev/kfd $(printf '%s\n' "$lw_mine" | awk '{ print $3 }'); do
        # By number: the image need not have a video or render group.
        lw_docker_flags="$lw_docker_flags --device $lw_device --group-add $(stat -c %g "$lw_root$lw_device")"
      done
      ;;
    container-nvidia) lw_docker_flags="$lw_docker_flags --gpus \"device=$lw_ids\"" ;;
    container-) ;;
    amd) export ROCR_VISIBLE_DEVICES="$lw_ids" HIP_VISIBLE_DEVICES="$lw_own" CUDA_VISIBLE_DEVICES="$lw_own" ;;
    nvidia) export CUDA_VISIBLE_DEVICES="$lw_ids" ;;
    *) export CUDA_VISIBLE_DEVICES='' ROCR_VISIBLE_DEVICES='' HIP_VISIBLE_DEVICES=-1 ;;
  esac
}
