name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  version:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - name: Check that the tag is the version
        run: |
          version=$(cargo metadata --no-deps --format-version 1 | jq -r '.packages[] | select(.name == "lore-wiki").version')
          [[ $GITHUB_REF_NAME == "v$version" ]] || { echo "The tag is $GITHUB_REF_NAME, but the version is $version."; exit 1; }

  test:
    needs: version
    uses: ./.github/workflows/test.yml

  build:
    needs: version
    strategy:
      matrix:
        # Linux builds in a container with glibc 2.35, so that the binary runs with that or any later one.
        include:
          - { os: ubuntu-24.04, container: "buildpack-deps:22.04" }
          - { os: ubuntu-24.04-arm, container: "buildpack-deps:22.04" }
          - { os: macos-latest }
          - { os: windows-latest }
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container }}
    steps:
      - uses: actions/checkout@v5
      - uses: dtolnay/rust-toolchain@1.95
      - uses: actions/setup-node@v5
        with: { node-version: 24 }
      - uses: astral-sh/setup-uv@v7
      - run: |
          .ci/archive
          uv run --no-project --python 3.12 packages/make.py "target/release/lore$([[ $RUNNER_OS != Windows ]] || echo .exe)" target/dist
          packages/try target/dist
          # Every system makes the same launcher, and one copy is published.
          [[ $RUNNER_OS == macOS ]] || rm target/dist/lore-wiki-[0-9]*.tgz
        shell: bash
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: target/dist/*

  publish:
    needs: [test, build]
    runs-on: ubuntu-latest
    environment: release
    permissions:
      contents: write
      id-token: write
      attestations: write
    steps:
      - uses: actions/checkout@v5
      - run: rustup default 1.95
      # Its npm is new enough for trusted publishing.
      - uses: actions/setup-node@v5
        with: { node-version: 24 }
      - uses: actions/download-artifact@v5
        with:
          path: target/dist
          merge-multiple: true
      - uses: actions/attest-build-provenance@v3
        with:
          subject-path: target/dist/*
      # The registry's token is short-lived, so the packages are built and checked before it is asked for.
      - run: cargo publish --workspace --locked --dry-run
      # A published crate cannot be taken back, so what can be repeated comes first.
      - run: gh release view "$GITHUB_REF_NAME" || gh release create "$GITHUB_REF_NAME" target/dist/*.tar.gz --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
      - run: .ci/publish npm
      - run: mkdir wheels && cp target/dist/*.whl wheels
      - uses: pypa/gh-action-pypi-publish@release/v1
        with: { packages-dir: wheels, skip-existing: true }
      - run: rm -r wheels
      - uses: rust-lang/crates-io-auth-action@v1
        id: auth
      - run: .ci/publish crates
        env:
          CARGO_REGISTRY_TOKEN: ${{ steps.auth.outputs.token }}
