#!/usr/bin/env bash
# Runs git-stdd in a GitHub or GitLab job; docs/review.md says how.
#   install URL PREFIX   unpack this machine's archive of the release at URL, after checking its sum
#   range                fetch enough history, and print the job's range
#   run                  run the commands on it, or one shard of them, and keep the results
#   report               merge the results, show them, and exit with their status
#   comment              put the report in our one comment on the pull or merge request; this never fails
set -euo pipefail
trap 'exit 2' ERR
set -o errtrace

# No program that we start inherits the token.
token=${STDD_COMMENT_TOKEN-}
unset STDD_COMMENT_TOKEN
export -n token

read -ra commands <<<"${STDD_COMMANDS-}"
results=${STDD_RESULTS:-stdd-results}

say() { echo "git-stdd: $1" >&2; }

fail() {
  say "$1"
  exit 2
}

has() { git cat-file -e "$1^{commit}" 2>/dev/null; }
is_shallow() { [[ $(git rev-parse --is-shallow-repository) == true ]]; }
fetch() { git fetch --quiet --no-tags --no-recurse-submodules origin "$@"; }

# A full clone stays full.
fetch_tip() {
  if is_shallow; then fetch --depth=1 "$1"; else fetch "$1"; fi
}

obtain() { has "$1" || fetch_tip "$1"; }

# choose_for_push BRANCH DEFAULT-BRANCH BEFORE. Another branch is judged whole, as its pull request would be.
choose_for_push() {
  if [[ $1 == "$2" ]]; then
    [[ $3 =~ ^0*$ ]] || base=$3
  elif fetch_tip "refs/heads/$2"; then
    base=$(git rev-parse FETCH_HEAD)
  elif is_shallow || ! base=$(git rev-parse --quiet --verify "refs/remotes/origin/$2"); then
    fail "cannot fetch the default branch; let the job fetch from origin, or give it a full clone"
  fi
}

choose_on_github() {
  tip=${STDD_HEAD:-$GITHUB_SHA}
  case $GITHUB_EVENT_NAME in
    pull_request_target) fail "pull_request_target would give a pull request's tests your secrets; use pull_request" ;;
    pull_request)
      base=$STDD_BASE
      # The event's base can be older than what the branch has merged; the merge commit's is not.
      if obtain "$GITHUB_SHA"; then
        local parents
        parents=$(git cat-file commit "$GITHUB_SHA" | sed -n '1,/^$/s/^parent //p' | xargs)
        [[ $parents != *" $tip" ]] || base=${parents%% *}
      fi
      ;;
    merge_group) base=$STDD_BASE ;;
    *) choose_for_push "${GITHUB_REF#refs/heads/}" "${STDD_DEFAULT_BRANCH:-$GITHUB_REF_NAME}" "${STDD_BASE-}" ;;
  esac
}

choose_on_gitlab() {
  # The source's and the target's commits are named only where the job's own is a merged result.
  tip=${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}
  if [[ -n ${CI_MERGE_REQUEST_IID-} ]]; then
    base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA-}
    if [[ -z $base && -n ${CI_MERGE_REQUEST_TARGET_BRANCH_NAME-} ]] &&
      fetch_tip "refs/heads/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"; then
      base=$(git rev-parse FETCH_HEAD)
    fi
    base=${base:-${CI_MERGE_REQUEST_DIFF_BASE_SHA:-$tip}}
  else
    choose_for_push "${CI_COMMIT_BRANCH-}" "$CI_DEFAULT_BRANCH" "${CI_COMMIT_BEFORE_SHA-}"
  fi
}

# Finding a merge base is not enough: a cut anywhere above the range's foot can hide a better one, or put
# the base's commits in the range. To rev-list, a cut looks like a root commit.
reaches_far_enough() {
  local range feet foot
  range=$(git rev-list --boundary "$base..$tip") || return
  [[ -n $range ]] || return 0
  feet=$(sed -n 's/^-//p' <<<"$range")
  for foot in $feet; do
    [[ -z $(git rev-list --max-parents=0 "$base" "$tip" --not "$foot") ]] || return 1
  done
  [[ -n $feet ]]
}

deepen() {
  ! is_shallow || fetch "$1" "$tip" ${base:+"$base"} ||
    fail "cannot deepen this shallow clone; let the job fetch from origin, or give it a full clone"
}

range() {
  local base='' tip depth
  if [[ -n ${GITHUB_ACTIONS-} ]]; then
    choose_on_github
  elif [[ -n ${GITLAB_CI-} ]]; then
    choose_on_gitlab
  else
    fail "this is neither GitHub nor GitLab; run \`git stdd review BASE..HEAD\` in a full clone"
  fi
  for commit in "$tip" ${base:+"$base"}; do
    [[ $commit =~ ^[0-9a-f]{40,64}$ ]] || fail "the job names $commit, which is not a commit's id"
    obtain "$commit" || fail "cannot fetch $commit; let the job fetch from origin, or give it a full clone"
  done
  if [[ -n $base ]]; then
    for depth in --deepen=64 --deepen=256 --deepen=1024 --unshallow; do
      reaches_far_enough || deepen "$depth"
    done
  fi
  # `check` looks 50 commits further back, for tests that were already open.
  deepen --deepen=64
  # The range starts at the target as it is now, whose settings and locks `check` applies.
  [[ -z $base ]] || git merge-base "$base" "$tip" >/dev/null || fail "$tip shares no history with its base"
  echo "${base:+$base..}$tip"
}

# Runs `git stdd`, for which 1 is a result like any other.
stdd() { git stdd "$@" || (($? == 1)); }

run() {
  local range command options shard=${STDD_SHARD-} file
  [[ $shard =~ ^([0-9]+/[0-9]+)?$ ]] || fail "a shard is K/N, as in 2/4"
  [[ -z $token ]] || say "this job runs tests, and should not be given STDD_COMMENT_TOKEN; limit it to the job that reports"
  if ((${#commands[@]} == 0)); then
    # Options for check ask for check: given to review, --strict would refuse other things.
    [[ -z ${STDD_CHECK_OPTIONS-} ]] || commands=(check)
    [[ -n ${STDD_CHECK_OPTIONS-} && -z ${STDD_REVIEW_OPTIONS-} ]] || commands+=(review)
  fi
  range=$(range)
  mkdir -p "$results"
  for command in "${commands[@]}"; do
    options=STDD_$(tr '[:lower:]' '[:upper:]' <<<"$command")_OPTIONS
    read -ra options <<<"${!options-} ${shard:+--shard $shard} --json"
    file=$results/$command-${shard%/*}.json
    [[ -n $shard ]] || file=$results/$command-all.json
    stdd "$command" "$range" "${options[@]}" >"$file"
  done
}

report() {
  local command files=() found
  if ((${#commands[@]} == 0)); then
    # The shards' options chose between these two, and this job may not have been given them.
    for command in review check; do
      found=("$results/$command"-*.json)
      [[ ! -f ${found[0]} ]] || commands+=("$command")
    done
    ((${#commands[@]})) || commands=(review)
  fi
  for command in "${commands[@]}"; do
    found=("$results/$command"-*.json)
    [[ -f ${found[0]} ]] || fail "there is no result of $command in $results; see why its jobs failed"
    files+=("${found[@]}")
  done
  stdd report "${files[@]}" --format markdown >"$results/report.md"
  stdd report "${files[@]}" --format sarif >"$results/report.sarif"
  range >/dev/null
  stdd report "${files[@]}" --format html >"$results/report.html"
  local format=text
  if [[ -n ${GITHUB_ACTIONS-} ]]; then
    cat "$results/report.md" >>"$GITHUB_STEP_SUMMARY"
    format=github
  fi
  exec git stdd report "${files[@]}" --format "$format"
}

# api METHOD URL [CURL-OPTION...]. The token is in no argument, and follows no redirect.
api() {
  curl --fail --silent --show-error --max-time 60 --request "$1" --url "$2" "${@:3}" \
    --header 'Content-Type: application/json' --header @<(printf 'Authorization: Bearer %s\n' "$token")
}

# Prints the id of the first comment that our account wrote and that starts with the marker.
find_comment() {
  local page listed id
  for ((page = 1; ; page++)); do
    listed=$(api GET "$comments?per_page=100&page=$page")
    id=$(jq --arg account "$account" --arg marker "$marker" 'first(.[]
      | select((.user.login // .author.username) == $account and (.body // "" | startswith($marker))) | .id)' <<<"$listed")
    listed=$(jq length <<<"$listed")
    [[ -z $id && $listed == 100 ]] || break
  done
  echo "$id"
}

# Prints the comment as JSON. GitHub takes 65,536 characters, and GitLab runs a line that starts with a slash.
comment_body() {
  local report=$results/report.md most=60000
  {
    printf '%s\nFor commit %s. [The run](%s) has the whole report.\n\n' "$marker" "$tip" "$link"
    if [[ ! -s $report ]]; then
      echo '## ❌ git stdd could not finish'
    elif (($(wc -c <"$report") > most)); then
      printf 'It is too long for a comment, and is cut short here.\n\n'
      head -c "$most" "$report" | LC_ALL=C sed '$d'
    else
      cat "$report"
    fi
  } | jq --raw-input --slurp '{body: (split("\n/") | join("\n\\/"))}'
}

post() {
  local marker="<!-- git-stdd: ${STDD_COMMENT_NAME:-stdd} -->" request comments one edit account tip link newest id body
  command -v jq >/dev/null || fail "a comment needs jq"
  if [[ -n ${GITHUB_ACTIONS-} ]]; then
    local top=$GITHUB_API_URL/repos/$GITHUB_REPOSITORY
    request=$top/pulls/$STDD_REQUEST comments=$top/issues/$STDD_REQUEST/comments one=$top/issues/comments edit=PATCH
    tip=$STDD_HEAD link=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID
    # A job's token may not ask whose it is.
    account='github-actions[bot]'
  else
    request=$CI_API_V4_URL/projects/$CI_MERGE_REQUEST_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID
    comments=$request/notes one=$request/notes edit=PUT
    tip=${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA} link=$CI_JOB_URL
    account=$(api GET "$CI_API_V4_URL/user" | jq --exit-status --raw-output .username)
  fi
  newest=$(api GET "$request" | jq --exit-status --raw-output '.head.sha // .sha')
  if [[ $newest != "$tip" ]]; then
    say "the branch has moved on, so the comment is left to a later run"
    return
  fi
  id=$(find_comment)
  body=$(comment_body)
  if [[ -n $id ]]; then
    api "$edit" "$one/$id" --data-binary @- <<<"$body" >/dev/null
  else
    api POST "$comments" --data-binary @- <<<"$body" >/dev/null
  fi
  say "the comment is up to date"
}

comment() {
  [[ -n ${STDD_REQUEST-}${CI_MERGE_REQUEST_IID-} ]] || return 0
  if [[ -z $token ]]; then
    say "no comment was posted, since STDD_COMMENT_TOKEN is not set"
    return
  fi
  # To the left of ||, it would go on after a failed request.
  post &
  wait $! || say "no comment was posted, and the verdict stands. The token must be able to write one, which a fork's cannot"
}

install() {
  local archive sum=(sha256sum)
  command -v sha256sum >/dev/null || sum=(shasum -a 256)
  archive=git-stdd-$(uname -s)-$(uname -m).tar.gz
  mkdir -p "$2"
  cd "$2"
  curl --fail --silent --show-error --location --retry 3 --remote-name-all "$1/$archive" "$1/SHA256SUMS" ||
    fail "cannot download $archive from $1; put git-stdd on PATH in an earlier step"
  grep -Fqx "$("${sum[@]}" "$archive")" SHA256SUMS || fail "$archive does not match its checksum"
  tar -xzf "$archive" --strip-components=1
  rm "$archive" SHA256SUMS
}

for command in ${commands[@]+"${commands[@]}"}; do
  [[ $command =~ ^(review|check|mutate)$ ]] || fail "the commands are review, check and mutate, not $command"
done
case ${1-}:$# in
  range:1) range ;;
  run:1) run ;;
  report:1) report ;;
  comment:1) comment ;;
  install:3) install "$2" "$3" ;;
  *) fail "usage: stdd.sh range | run | report | comment | install URL PREFIX" ;;
esac
