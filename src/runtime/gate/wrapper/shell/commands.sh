# What the wrapper can be asked to do:
#   host SOURCE SETTINGS LEG_SETTINGS...   starts each leg, with a GPU and perhaps a container of its own
#   leg SETTINGS                           supervises one leg
#   gpus                                   prints "VENDOR ID DEVICE" for each GPU that this process may use
#   marked MARKS                           prints the ids of the processes that "end" would end
#   end MARKS                              ends the processes whose mark starts with one of MARKS, given as 12|34
# SOURCE is the whole wrapper's text, and SETTINGS assign the variables of settings.sh.
case $1 in
  host) lw_find_shell && lw_source=$2 && eval "$3" && shift 3 && lw_host "$@" ;;
  leg) lw_find_shell && eval "$2" && lw_leg ;;
  gpus) lw_find_gpus ;;
  marked) lw_marked "$2" || : ;;
  end) lw_end "$2" ;;
esac
