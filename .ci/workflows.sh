#!/usr/bin/env bash
# Lints the action, our workflows, and each YAML example in docs/review.md, whose first line names its file.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PWD/.tools/conda/bin:$PWD/.tools/python/bin:$PATH
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

cp -R .github action.yml "$scratch"
mkdir "$scratch/.gitlab"
# Named as a local action, ours has its inputs checked too.
sed 's|uses: OWNER/git-stdd@.*|uses: ./|' docs/review.md | awk -v top="$scratch" '
  /^```yaml$/ { getline; if ($1 != "#") exit 1; file = top "/" $2; next }
  /^```$/ { file = "" }
  file { print >file }'
cd "$scratch"
git init --quiet
actionlint
check-jsonschema --quiet --builtin-schema vendor.github-workflows .github/workflows/*.yml
check-jsonschema --quiet --builtin-schema vendor.github-actions action.yml
check-jsonschema --quiet --builtin-schema vendor.gitlab-ci .gitlab-ci.yml .gitlab/stdd.yml
