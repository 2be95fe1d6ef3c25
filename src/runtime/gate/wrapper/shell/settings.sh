# The variables that SETTINGS assign, and those that the parts share.
set -u
lw_tag='' lw_id='' lw_mark='' lw_dir='' lw_command='' lw_env='' lw_secrets='' lw_load_secrets=''
lw_result='' lw_background=fail lw_limit=0 lw_stall=0 lw_relaunches=0 lw_beat=10
lw_setup='' lw_setup_limit=0 lw_attempts=1 lw_pause=0
lw_gpus=0 lw_pin='' lw_containers='' lw_image='' lw_docker_flags='' lw_storage='' lw_host_setup=''
lw_workers=0 lw_worker='' lw_shell='' lw_pipefail=''
lw_start=0 lw_beats=0 lw_exit='' lw_interrupted='' lw_ticks=0 lw_relayed=0 lw_log=/dev/null lw_work=''
lw_public=/dev/null lw_kept='' lw_printed=0 lw_copier='' lw_now=0 lw_last_reading=''
lw_root=${LW_DEVICE_ROOT:-}

lw_say() { printf 'lanewright: %s\n' "$*"; }
