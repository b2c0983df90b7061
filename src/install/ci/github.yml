name: stdd
on:
  pull_request:
  merge_group:
permissions:
  contents: read
jobs:
  review:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        # For more machines, list more: [1, 2, 3, 4].
        shard: [1]
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
      # Install your project's toolchain and dependencies here, as for your own tests.
      - uses: OWNER/git-stdd@v@VERSION@
        with:
          shard: ${{ matrix.shard }}/${{ strategy.job-total }}
          review-options: --budget 600
  # This job gives the verdict, so make it the required check. Only it may comment, and it runs no tests.
  report:
    needs: review
    # A skipped job would count as a pass.
    if: always()
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v6
      - uses: OWNER/git-stdd@v@VERSION@
        with:
          shard: merge
