#!/bin/sh
# Stands on PATH as `node` and as `bun`, whose test runners take their flags before any helper of ours could load.
# On macOS the shell has dropped the variables of the dynamic linker.
eval "${GIT_STDD_RESTORE-}"
here=${0%/*}
name=${0##*/}
scratch=${here%/*}

others=
rest=$PATH:
while [ -n "$rest" ]; do
  [ "${rest%%:*}" = "$here" ] || others=$others${others:+:}${rest%%:*}
  rest=${rest#*:}
done
real=$(PATH=$others command -v "$name") || { echo "$name: not found" >&2; exit 127; }
# A version manager's shim may look for the program on PATH too, and find us again.
export GIT_STDD_DEPTH="$GIT_STDD_DEPTH."
[ ${#GIT_STDD_DEPTH} -lt 12 ] || PATH=$others
[ -z "$GIT_STDD_RUNNER_STARTED" ] || PATH=$others exec "$real" "$@"

names=
[ ! -f "$scratch/names" ] || IFS= read -r names <"$scratch/names"

# Puts an option back into NODE_OPTIONS, which scripts often replace.
keep_option() {
  case $NODE_OPTIONS in *"$1"*) ;; *) export NODE_OPTIONS="$1 $NODE_OPTIONS" ;; esac
}

# Whether `--test` is among Node's own options, as opposed to those of a script.
is_node_test() {
  previous=
  for word; do
    case $word in
      --test) return 0 ;;
      -* | */tsx | */tsx/dist/cli.*js) ;;
      *) case $previous in *=*) return 1 ;; -*) ;; *) return 1 ;; esac ;;
    esac
    previous=$word
  done
  return 1
}

run_node() {
  [ -n "$GIT_STDD_STEP" ] || exec "$real" "$@"
  keep_option "$GIT_STDD_PRELOAD"
  if is_node_test "$@"; then
    keep_option "$GIT_STDD_REPORTER"
  else
    names=
    case $NODE_OPTIONS in *"$GIT_STDD_REPORTER"*) ;; *) exec "$real" "$@" ;; esac
  fi
  # Node adds name patterns together, so ours would widen the project's.
  case "$* $NODE_OPTIONS" in *--test-name-pattern* | *-config-file*) names= ;; esac
  is_value=
  for word; do
    shift
    [ -z "$is_value" ] || { is_value=; continue; }
    case $word in
      --test-reporter | --test-reporter-destination | --test-coverage-lines | --test-coverage-branches \
        | --test-coverage-functions | --watch-path) is_value=1 ;;
      --test-reporter*=* | --test-coverage-lines=* | --test-coverage-branches=* | --test-coverage-functions=* \
        | --watch | --watch-path=* | --test-update-snapshots) ;;
      --test) set -- "$@" --test ${names:+"--test-name-pattern=$names"} ;;
      *) set -- "$@" "$word" ;;
    esac
  done
  exec "$real" "$@"
}

run_bun_test() {
  [ -n "$GIT_STDD_STEP" ] || exec "$real" test --no-install "$@"
  files=$scratch/files
  previous=
  for word; do
    shift
    case $previous:$word in
      --reporter:* | --reporter-outfile:* | --reporter-junit-suites:* | --bail:[0-9]*) ;;
      *:--reporter* | *:--bail* | *:--watch | *:--hot | *:-u | *:--update-snapshots | *:--changed*) ;;
      # Bun adds filters together, so ours would widen the project's.
      *:-t* | *:--test-name-pattern* | *:--grep*) names= && set -- "$@" "$word" ;;
      *:-* | --timeout:* | --preload:* | -t:* | --test-name-pattern:*) set -- "$@" "$word" ;;
      *) files= && set -- "$@" "$word" ;;
    esac
    previous=$word
  done
  folder=$(pwd -P)
  report=$scratch/bun-$GIT_STDD_STEP-$$
  printf %s "$folder" >"$report.folder"
  if [ -f "$files" ]; then
    count=$#
    while IFS= read -r file; do
      case $file in "$folder"/*) set -- "$@" "${file#"$folder"/}" ;; esac
    done <"$files"
    [ $# -gt $count ] || { echo "No tests found!"; exit 0; }
  fi
  set -- "$real" test --no-install --preload="$scratch/bun-preload.cjs" \
    --reporter=junit --reporter-outfile="$report.xml" ${names:+"--test-name-pattern=$names"} "$@"
  export GIT_STDD_RUNNER_STARTED=bun PATH="$others"
  [ -n "$GIT_STDD_GOES_ON" ] || exec "$@"
  "$@" && exit
  code=$?
  # The script around it goes on to its other tests, as after Node's runners.
  grep -qs '<failure' "$report.xml" || exit $code
  echo "{\"step\": $GIT_STDD_STEP, \"status\": \"withheld\"}" >>"$scratch/tests.jsonl"
  exit 0
}

[ "$name" = bun ] || run_node "$@"
# Bun's own flags may come before its command.
flags=
while case $1 in --bun | -b | --smol | --silent | --env-file=* | --config=* | --conditions=*) ;; *) false ;; esac; do
  flags="$flags $1"
  shift
done
# shellcheck disable=SC2086
case $1 in
  test) shift && run_bun_test $flags "$@" ;;
  run | *.[jt]s | *.[cm][jt]s | *.[jt]sx) exec "$real" --no-install $flags "$@" ;;
  *) exec "$real" $flags "$@" ;;
esac
