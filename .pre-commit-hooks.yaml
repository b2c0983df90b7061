# For pre-commit and prek, which build git-stdd themselves. Use the four together.
- id: git-stdd-gate
  name: git stdd gate
  entry: git-stdd gate --allow-red
  language: rust
  stages: [pre-commit]
  always_run: true
  pass_filenames: false
- id: git-stdd-prepare-commit-msg
  name: git stdd gate --note-tree
  entry: sh -c 'git-stdd gate --note-tree || true'
  language: rust
  stages: [prepare-commit-msg]
  always_run: true
  pass_filenames: false
# A top-level `files` or `exclude` would hide the message's file, so git-stdd finds it itself.
- id: git-stdd-commit-msg
  name: git stdd commit-msg
  entry: git-stdd commit-msg ""
  language: rust
  stages: [commit-msg]
  always_run: true
  pass_filenames: false
  verbose: true
- id: git-stdd-merge
  name: git stdd gate (merge)
  entry: git-stdd gate
  language: rust
  stages: [pre-merge-commit]
  always_run: true
  pass_filenames: false
