name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
env:
  REPOSITORY: ${{ github.server_url }}/${{ github.repository }}
jobs:
  build:
    strategy:
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      # On Linux it builds in a container with glibc 2.28, since a program needs a system as new as the one that built it.
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --out wheel
          manylinux: "2_28"
      - run: packaging/repack.sh wheel/*.whl dist && cp wheel/*.whl dist
      - name: Check the version against the tag
        run: test -f "dist/git-stdd-${GITHUB_REF_NAME#v}.tgz"
      - run: .ci/packages.sh dist
      - name: Keep one copy of what is the same on every platform
        if: matrix.os != 'ubuntu-24.04'
        run: rm dist/git-stdd-[0-9]*.tgz dist/pre-commit-hooks.tar.gz
      - uses: actions/upload-artifact@v6
        with:
          name: packages-${{ matrix.os }}
          path: dist
          if-no-files-found: error
  publish:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          pattern: packages-*
          merge-multiple: true
      - run: sha256sum -- *.tar.gz *.tgz *.whl >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./*.tar.gz ./*.tgz ./*.whl SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
  # Set the variable once the three registries trust this workflow, and the repository NAME-pre-commit exists.
  registries:
    if: vars.PUBLISH_PACKAGES == 'true'
    needs: publish
    runs-on: ubuntu-latest
    timeout-minutes: 15
    environment: registries
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          pattern: packages-*
          merge-multiple: true
          path: dist
      - run: pipx run uv publish --trusted-publishing always dist/*.whl
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - name: Publish the platforms' npm packages, and then the one that depends on them
        run: for package in dist/git-stdd-[a-z]*.tgz dist/git-stdd-[0-9]*.tgz; do npm publish --access public "./$package"; done
      - uses: rust-lang/crates-io-auth-action@v1
        id: crates
      - name: Publish the crate, which tells cargo binstall where the archives are
        run: |
          sed -i "/^license = /a repository = \"$REPOSITORY\"" Cargo.toml
          cargo publish --locked --allow-dirty --no-verify
        env:
          CARGO_REGISTRY_TOKEN: ${{ steps.crates.outputs.token }}
      - uses: actions/checkout@v6
        with:
          repository: ${{ github.repository }}-pre-commit
          ssh-key: ${{ secrets.PRE_COMMIT_DEPLOY_KEY }}
          path: hooks
      - name: Tag the hooks for pre-commit
        working-directory: hooks
        run: |
          tar -xzf ../dist/pre-commit-hooks.tar.gz
          git add --all
          git -c user.name='github-actions[bot]' -c user.email=github-actions@users.noreply.github.com commit -m "$GITHUB_REF_NAME"
          git tag "$GITHUB_REF_NAME"
          git push origin HEAD "$GITHUB_REF_NAME"
