# Waiting, and how much time has passed.

# POSIX promises only whole seconds.
lw_moment=0.1
sleep 0.001 2>/dev/null || lw_moment=1

# Short at first, so that quick commands end quickly. Waiting on a background sleep lets traps run at once.
lw_tick() {
  lw_ticks=$((lw_ticks + 1))
  if [ "$lw_ticks" -le 20 ]; then sleep "$lw_moment"; else
    sleep 1 3>&- &
    wait "$!"
  fi
  lw_read_clock
}

# lw_now counts the seconds that have passed here. Uptime never steps, but it leaps over a suspension, as the time of
# day may for any reason, and a leap is none of the leg's time.
lw_read_clock() {
  if [ -r /proc/uptime ]; then IFS=. read -r lw_reading _ </proc/uptime; else lw_reading=$(date +%s); fi
  lw_passed=$((lw_reading - ${lw_last_reading:-$lw_reading})) lw_last_reading=$lw_reading
  [ "$lw_passed" -ge 0 ] && [ "$lw_passed" -le 60 ] || lw_passed=1
  lw_now=$((lw_now + lw_passed))
}
