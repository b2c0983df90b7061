#!/usr/bin/env bash
# Builds the wheel and the other packages, installs each outside the checkout with no Rust on PATH, and uses it there.
# Given a folder, it tries the packages in that one instead.
set -euo pipefail
packages=${1:+$(cd "$1" && pwd)}
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'echo "$0 failed at line $LINENO" >&2' ERR
set -o errtrace

python3 -m venv "$scratch/tools"
"$scratch/tools/bin/pip" install --quiet --disable-pip-version-check --requirement packaging/requirements.txt
"$scratch/tools/bin/pip" download --quiet --disable-pip-version-check --dest "$scratch/wheels" setuptools
if [[ -z $packages ]]; then
  # The profile of the tests, whose build is then reused.
  packages=$scratch/packages
  "$scratch/tools/bin/maturin" build --quiet --profile dev --compression-level 1 --out "$packages"
  packaging/repack.sh "$packages"/*.whl "$packages"
fi
cp "$packages"/*.whl "$scratch/wheels"

# From here on there is an empty home, no registry, and no folder on PATH that has Rust or git-stdd.
mkdir "$scratch/home" "$scratch/bin"
ln -s "$(python3 -c 'import sys; print(sys.executable)')" "$scratch/bin/python3"
ln -s "$(command -v git)" "$(command -v node)" "$(command -v npm)" "$(command -v npx)" "$scratch/bin"
ln -s "$scratch"/tools/bin/{uv,uvx,pre-commit} "$scratch/bin"
as_user() {
  env -i "HOME=$scratch/home" "PATH=$scratch/bin:/usr/bin:/bin" PIP_NO_INDEX=1 "PIP_FIND_LINKS=$scratch/wheels" \
    UV_OFFLINE=1 npm_config_offline=true "$@"
}
[[ -z $(as_user sh -c 'command -v cargo || command -v git-stdd || true') ]]
git() { as_user git "$@"; }
git config --global user.name Test
git config --global user.email test@example.invalid

# expect STATUS TEXT COMMAND...: runs the command as the user, and checks its exit status and its output.
expect() {
  local status=0 output
  output=$(as_user "${@:3}" 2>&1) || status=$?
  [[ $status == "$1" && $output == *"$2"* ]] && return
  printf '%s\nexpected status %s and "%s" from: %s\n' "$output" "$1" "$2" "${*:3}" >&2
  exit 1
}

# project NAME FILE CODE TEST-FILE TEST: enters a new repository, whose branch mends a + to a * and adds the test.
project() {
  git init --quiet --initial-branch main "$scratch/$1"
  cd "$scratch/$1"
  printf '.venv\nnode_modules\n__pycache__\n' >.gitignore
  [[ $2 != *.js ]] || echo '{"scripts": {"test": "node --test"}}' >package.json
  echo "$3" >"$2"
  sed 's/ARGUMENTS/0, 0/; s/RESULT/0/' <<<"$5" >"$4"
  git add --all && git commit --quiet --message start && git switch --quiet --create topic
  echo "${3/+/*}" >"$2"
  sed 's/ARGUMENTS/2, 3/; s/RESULT/6/; s/test_total/test_six/' <<<"$5" >"${4/shop/six}"
  git add --all && git commit --quiet --message "fix: multiply"
  broken_file=$2 broken_code=$3
}

python_project() {
  project "$1" shop.py $'def total(price, count):\n    return price + count' test_shop.py $'import unittest\nimport shop
class Shop(unittest.TestCase):\n    def test_total(self):\n        self.assertEqual(shop.total(ARGUMENTS), RESULT)'
}

refuses_a_broken_commit() {
  echo "$broken_code" >"$broken_file"
  expect 1 new-failure git commit --all --message "feat: add instead"
}

# The guard answers from the project's own copy, with neither Node nor Python to be found.
guards_without_an_interpreter() {
  local hook call='{"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "git commit --no-verify"}}'
  hook=$(node --print 'require("./.claude/settings.json").hooks.PreToolUse[0].hooks[0].command')
  mkdir -p "$scratch/only-git" && ln -sf "$scratch/bin/git" "$scratch/only-git"
  expect 2 no-verify env "PATH=$scratch/only-git" "CLAUDE_PROJECT_DIR=$PWD" /bin/sh -c "$hook" <<<"$call"
}

echo "the wheel"
python_project wheel
expect 0 "1 guarded" uvx --quiet --from "$scratch"/wheels/git_stdd-*.whl git-stdd review main..topic
as_user uv venv --quiet && as_user uv pip install --quiet "$scratch"/wheels/git_stdd-*.whl
expect 0 "1 guarded" uv run git stdd review main..topic --fresh
expect 0 git-damascus uv run git damascus --version
expect 0 "found unittest" .venv/bin/git-stdd init --claude
guards_without_an_interpreter
refuses_a_broken_commit

echo "the npm package"
project npm shop.js 'exports.total = (price, count) => price + count;' shop.test.js \
  'require("node:test")("test_total", () => require("node:assert").equal(require("./shop").total(ARGUMENTS), RESULT));'
as_user npm install --silent --save-dev --ignore-scripts "$packages"/git-stdd-[0-9]*.tgz
expect 2 "is not installed" npx git-stdd --version
as_user npm install --silent --save-dev --ignore-scripts "$packages"/git-stdd-[a-z]*.tgz
expect 0 "1 guarded" npx git-stdd review main..topic
expect 0 git-damascus npx git-damascus --version
expect 0 "found node" npx git-stdd init --claude
guards_without_an_interpreter
refuses_a_broken_commit

echo "the pre-commit hooks"
git init --quiet "$scratch/hooks"
tar -xzf "$packages/pre-commit-hooks.tar.gz" -C "$scratch/hooks"
git -C "$scratch/hooks" add --all && git -C "$scratch/hooks" commit --quiet --message hooks
python_project pre-commit
cat >.pre-commit-config.yaml <<END
repos:
  - repo: $scratch/hooks
    rev: $(git -C "$scratch/hooks" rev-parse HEAD)
    hooks: [id: git-stdd-gate, id: git-stdd-prepare-commit-msg, id: git-stdd-commit-msg, id: git-stdd-merge]
END
git add --all
expect 0 installed pre-commit install -t pre-commit -t prepare-commit-msg -t commit-msg -t pre-merge-commit
refuses_a_broken_commit
echo "each package installs and works"
