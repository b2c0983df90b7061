#!/usr/bin/env bash
# Installs the pinned runners and linters into .tools/, each only when its pins changed.
# With --hosts it installs what tests/hosts needs instead: pytest and the agent clients.
# With --apple it installs what ci/cross-apple.sh needs instead: a Rust that builds for a Mac, and Zig.
# With --missing it only prints the packages that the tests need and this machine lacks, as Debian or Homebrew names them.
set -euo pipefail
pins=$(cd "$(dirname "$0")" && pwd)
tools=$(cd "$pins/../.." && pwd)/.tools
mkdir -p "$tools"

need() {
  command -v "$1" >/dev/null || { echo "tests need $1 on PATH: $2" >&2; exit 2; }
}

missing_from_homebrew() {
  local program
  for program in fish jq; do
    command -v "$program" >/dev/null || echo "$program"
  done
  command -v bats >/dev/null || echo bats-core
  [[ -f $(brew --prefix)/share/bash-completion/bash_completion ]] || echo bash bash-completion@2
  [[ -d "/Applications/Google Chrome.app" ]] || echo google-chrome
  # The system's own is too old.
  [[ $(command -v ruby) != /usr/bin/ruby ]] || echo ruby
}

missing_from_debian() {
  local program
  command -v man >/dev/null || echo man-db
  for program in bats chromium curl fish jq rake rubocop zsh; do
    command -v "$program" >/dev/null || echo "$program"
  done
  command -v javac >/dev/null || echo default-jdk-headless
  command -v mvn >/dev/null || echo maven
  command -v prove >/dev/null || echo perl
  for program in bundler minitest rspec test-unit; do
    gem list --installed --exact "$program" >/dev/null 2>&1 || echo "ruby-$program"
  done
  # The tests of Maven and Gradle take their plugins and JUnit from Debian's offline repository.
  local repository=/usr/share/maven-repo
  [[ -d $repository/junit/junit ]] || echo junit4
  [[ -d $repository/org/junit/jupiter ]] || echo junit5
  [[ -d $repository/org/apache/maven/surefire ]] || echo libsurefire-java
  for program in compiler resources; do
    [[ -d $repository/org/apache/maven/plugins/maven-$program-plugin ]] || echo "libmaven-$program-plugin-java"
  done
  [[ -f /usr/share/bash-completion/bash_completion ]] || echo bash-completion
}

# install NAME PIN-FILE: runs install_NAME unless .tools/NAME was made from this very file.
install() {
  cmp -s "$pins/$2" "$tools/$1/.pins" && return
  rm -rf "${tools:?}/$1"
  "install_$1" "$tools/$1"
  cp "$pins/$2" "$tools/$1/.pins"
}

# conda_create DESTINATION PIN-FILE [OPTION]
conda_create() {
  need micromamba "it installs Go, Gradle, nextest, git-lfs and a new git (https://mamba.readthedocs.io)"
  micromamba create --quiet --yes --prefix "$1" --override-channels --channel conda-forge --file "$2" "${@:3}"
}

install_conda() {
  conda_create "$1" "$pins/conda.txt"
}

# It has a folder of its own, so that the other tests keep the machine's git.
install_new-git() {
  conda_create "$1" "$pins/new-git.txt"
}

# It runs on the machine's own Java.
install_gradle() {
  conda_create "$1" "$pins/gradle.txt" --no-deps
}

# venv_create DESTINATION PIN-FILE
venv_create() {
  need python3 "version 3.10 or later"
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet --requirement "$2"
}

install_python() {
  venv_create "$1" "$pins/requirements.txt"
}

# npm_ci DESTINATION PIN-FOLDER
npm_ci() {
  need npm "it comes with Node.js 20.19 or later"
  mkdir -p "$1"
  cp "$2/package.json" "$2/package-lock.json" "$1"
  # Without these, Lefthook would install its hooks into this checkout.
  CI=true LEFTHOOK=0 npm ci --prefix "$1" --silent
}

install_node() {
  npm_ci "$1" "$pins"
}

install_hosts() {
  npm_ci "$1" "$pins/../hosts"
}

install_apple() {
  conda_create "$1" "$pins/apple.txt"
}

install_zig() {
  venv_create "$1" "$pins/zig.txt"
}

if [[ ${1-} == --apple ]]; then
  install apple apple.txt
  install zig zig.txt
  exit
elif [[ $(uname -s) == Darwin ]]; then
  missing=$(missing_from_homebrew | xargs) installer="brew install"
else
  missing=$(missing_from_debian | xargs) installer="apt-get install"
fi
if [[ ${1-} == --missing ]]; then
  echo "$missing"
  exit
elif [[ -n $missing && ${1-} != --hosts ]]; then
  echo "tests need these: $installer $missing" >&2
  exit 2
fi

install python requirements.txt
if [[ ${1-} == --hosts ]]; then
  need unshare "it comes with util-linux, and cuts the clients off from the network"
  need ip "it comes with iproute2"
  need bwrap "it comes with bubblewrap, and Claude Code's sandbox uses it"
  need socat "Claude Code's sandbox uses it"
  install hosts ../hosts/package-lock.json
else
  need rspec "install it with \`gem install rspec\`"
  install conda conda.txt
  # The tests of Gradle need Debian's offline repository.
  [[ $(uname -s) == Darwin ]] || install gradle gradle.txt
  install new-git new-git.txt
  install node package-lock.json
fi
