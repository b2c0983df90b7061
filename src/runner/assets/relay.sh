#!/bin/sh
# Stands in for the program whose name it has. It tells git-stdd how it was called, and does as the reply says.
# On macOS the shell has dropped the variables of the dynamic linker.
eval "${GIT_STDD_RESTORE-}"
stdd_home=${0%/bin/*}
stdd_program=${0##*/}
stdd_call=$stdd_home/$$

# The real program, and all that it starts, get the path without this folder.
stdd_path=$PATH
PATH=:$PATH:
while [ "${PATH#*":$stdd_home/bin:"}" != "$PATH" ]; do
  PATH=${PATH%%":$stdd_home/bin:"*}:${PATH#*":$stdd_home/bin:"}
done
PATH=${PATH#:}
PATH=${PATH%:}

# Tests that the project cuts off from the network or from files must stay where it put them.
for stdd_kind in net mnt user; do
  if [ -e "/proc/self/ns/$stdd_kind" ] && ! [ "/proc/self/ns/$stdd_kind" -ef "$stdd_home/ns/$stdd_kind" ]; then
    exec "$stdd_program" "$@"
  fi
done

command -p mkfifo -m 600 "$stdd_call.done" || exec "$stdd_program" "$@"
# Descriptor 9 is the output of the whole command.
if [ /dev/fd/1 -ef /dev/fd/9 ]; then stdd_output=shown; else stdd_output=piped; fi
{
  (
    umask 077
    # shellcheck disable=SC3045 # Every sh that we meet has these limits.
    printf '%s\0' "$stdd_program" "$PWD" "$stdd_path" "$stdd_output" "$(ulimit -s)" "$(ulimit -n)" "$#" "$@"
    exec /usr/bin/env -0
  ) >"$stdd_call.call"
  echo "$$" >>"$stdd_home/calls"
  read -r _
} <>"$stdd_call.done"
# shellcheck source=/dev/null
. "$stdd_call.reply"
