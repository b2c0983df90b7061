name: git-stdd
description: Say whether a pull request can merge, and which of its lines need a person's eye
inputs:
  commands:
    description: Any of review, check and mutate, with spaces between; empty is review, or check if only it has options
    default: ""
  shard:
    description: K/N runs one shard and uploads its results; merge reports on all of them; empty does the whole job
    default: ""
  review-options:
    description: More options for review, such as --budget 600 --strict
    default: ""
  check-options:
    description: More options for check, such as --strict --jobs 2
    default: ""
  mutate-options:
    description: More options for mutate, such as --max 200
    default: ""
  comment:
    description: Whether to keep one comment on the pull request up to date, which needs the permission to write pull requests
    default: "true"
  artifact:
    description: How the artifacts' names start; each use of the action in one workflow needs its own
    default: stdd
outputs:
  results:
    description: The folder with report.md, report.html and report.sarif
    value: ${{ runner.temp }}/${{ inputs.artifact }}-results
runs:
  using: composite
  steps:
    - name: Install git-stdd, unless it is on PATH
      shell: bash
      env:
        RELEASES: https://github.com/${{ github.action_repository }}/releases/download
      run: |
        command -v git-stdd && exit
        version=$(sed -n 's/^version = "\(.*\)"$/\1/p' "$GITHUB_ACTION_PATH/Cargo.toml")
        "$GITHUB_ACTION_PATH/ci/stdd.sh" install "$RELEASES/v$version" "$RUNNER_TEMP/git-stdd"
        echo "$RUNNER_TEMP/git-stdd/bin" >>"$GITHUB_PATH"
    - if: inputs.shard == 'merge'
      uses: actions/download-artifact@v7
      with:
        pattern: ${{ inputs.artifact }}-shard-*
        merge-multiple: true
        path: ${{ runner.temp }}/${{ inputs.artifact }}-results
    - name: Run git-stdd
      id: stdd
      shell: bash
      env:
        STDD_COMMANDS: ${{ inputs.commands }}
        STDD_SHARD: ${{ inputs.shard }}
        STDD_REVIEW_OPTIONS: ${{ inputs.review-options }}
        STDD_CHECK_OPTIONS: ${{ inputs.check-options }}
        STDD_MUTATE_OPTIONS: ${{ inputs.mutate-options }}
        STDD_RESULTS: ${{ runner.temp }}/${{ inputs.artifact }}-results
        STDD_HEAD: ${{ github.event.pull_request.head.sha }}
        STDD_BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
        STDD_DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
      run: |
        [[ $STDD_SHARD == merge ]] || "$GITHUB_ACTION_PATH/ci/stdd.sh" run
        if [[ $STDD_SHARD == */* ]]; then
          echo "artifact=shard-${STDD_SHARD%/*}" >>"$GITHUB_OUTPUT"
        else
          echo "artifact=report" >>"$GITHUB_OUTPUT"
          "$GITHUB_ACTION_PATH/ci/stdd.sh" report
        fi
    # The token is in no step that runs tests.
    - name: Comment on the pull request
      if: ${{ !cancelled() && inputs.comment == 'true' && github.event_name == 'pull_request' && !contains(inputs.shard, '/') }}
      shell: bash
      env:
        STDD_COMMENT_TOKEN: ${{ github.token }}
        STDD_COMMENT_NAME: ${{ inputs.artifact }}
        STDD_REQUEST: ${{ github.event.pull_request.number }}
        STDD_HEAD: ${{ github.event.pull_request.head.sha }}
        STDD_RESULTS: ${{ runner.temp }}/${{ inputs.artifact }}-results
      run: |
        "$GITHUB_ACTION_PATH/ci/stdd.sh" comment
    - if: ${{ !cancelled() && steps.stdd.outputs.artifact }}
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.artifact }}-${{ steps.stdd.outputs.artifact }}
        path: ${{ runner.temp }}/${{ inputs.artifact }}-results
        overwrite: true
