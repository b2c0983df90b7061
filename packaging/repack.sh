#!/usr/bin/env bash
# repack.sh WHEEL DESTINATION: makes the other packages from the programs in this machine's wheel, so one build serves all.
# They are the archive, the npm package with its package for this platform, and the files of the pre-commit repository.
set -euo pipefail
top=$(cd "$(dirname "$0")/.." && pwd)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$2"
destination=$(cd "$2" && pwd)

python3 -m zipfile --extract "$1" "$stage/wheel"
programs=$(echo "$stage"/wheel/*.data/scripts)
chmod +x "$programs"/*
version=$("$programs/git-stdd" --version)
version=${version#git-stdd }

"$top/packaging/archive.sh" "$programs" "$destination"

# pack FOLDER FIELD=VALUE...: sets the fields of its package.json, and packs it.
pack() (
  cd "$1"
  cp "$top/LICENSE" .
  npm pkg set "version=$version" "${@:2}" ${REPOSITORY:+"repository=$REPOSITORY"}
  npm pack --silent --pack-destination "$destination" >/dev/null
)

cp -R "$top/packaging/npm" "$stage/npm"
cp "$top/README.md" "$stage/npm"
optional=()
for platform in linux-x64 linux-arm64 darwin-x64 darwin-arm64; do
  optional+=("optionalDependencies[@git-stdd/$platform]=$version")
done
pack "$stage/npm" "${optional[@]}"

os=$(node --print process.platform) cpu=$(node --print process.arch)
fields=("name=@git-stdd/$os-$cpu" "description=The programs of git-stdd for $os on $cpu" license=MIT "os[]=$os" "cpu[]=$cpu")
[[ $os != linux ]] || fields+=("libc[]=glibc")
mkdir "$stage/platform"
mv "$programs" "$stage/platform/bin"
# Yarn would otherwise keep the programs in a zip file, where they cannot be run.
echo '{"preferUnplugged": true}' >"$stage/platform/package.json"
pack "$stage/platform" "${fields[@]}"

# pre-commit installs the root of a hook's repository, and ours would compile. This one only depends on the wheel.
mkdir "$stage/pre-commit"
sed -e '1s/.*/# For pre-commit and prek, which install the wheel of git-stdd. Use the four together./' \
  -e 's/language: rust/language: python/' "$top/.pre-commit-hooks.yaml" >"$stage/pre-commit/.pre-commit-hooks.yaml"
cat >"$stage/pre-commit/pyproject.toml" <<END
[project]
name = "git-stdd-pre-commit"
version = "$version"
dependencies = ["git-stdd==$version"]
END
COPYFILE_DISABLE=1 tar -czf "$destination/pre-commit-hooks.tar.gz" -C "$stage/pre-commit" .
