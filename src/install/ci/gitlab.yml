.stdd:
  variables:
    STDD_RELEASE: https://github.com/OWNER/git-stdd/releases/download/v@VERSION@
    STDD_REVIEW_OPTIONS: --budget 600
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  before_script:
    - stdd=$(mktemp -d) archive=git-stdd-Linux-$(uname -m).tar.gz
    - (cd "$stdd" && curl -fsSL --remote-name-all "$STDD_RELEASE/$archive" "$STDD_RELEASE/SHA256SUMS")
    - (cd "$stdd" && sha256sum --check --ignore-missing SHA256SUMS && tar -xzf "$archive" --strip-components=1)
    - export PATH="$stdd/bin:$PATH"

stdd-review:
  extends: .stdd
  # The image for your tests. It needs bash, curl, git and glibc 2.28.
  image: buildpack-deps:trixie
  # For more machines, add `parallel: 4`.
  script:
    # Install your project's toolchain and dependencies here, as for your own tests.
    - STDD_SHARD=${CI_NODE_INDEX:-1}/${CI_NODE_TOTAL:-1} "$stdd/share/git-stdd/stdd.sh" run
  artifacts:
    paths: [stdd-results]

# This job gives the verdict, and runs no tests. It comments if STDD_COMMENT_TOKEN is set for its environment.
stdd-report:
  extends: .stdd
  image: buildpack-deps:trixie-scm
  needs: [stdd-review]
  when: always
  environment:
    name: stdd-comment
    action: prepare
  script:
    - status=0; "$stdd/share/git-stdd/stdd.sh" report || status=$?
    - test -z "${STDD_COMMENT_TOKEN:+set}" || command -v jq || (apt-get update -qq && apt-get install -qq jq) || true
    - bash "$stdd/share/git-stdd/stdd.sh" comment
    - exit "$status"
  artifacts:
    when: always
    expose_as: stdd report
    paths: [stdd-results/report.html, stdd-results/report.md]
