# Builds and tries the binaries and the wheels. A tag also gives a draft release with them.
# There is no Windows build, since CaDiCaL does not compile with MSVC.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # Old images, since a binary needs a glibc as new as the one that it was built with.
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    env:
      MACOSX_DEPLOYMENT_TARGET: "11.0"
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Check the tag against the version
        if: github.ref_type == 'tag'
        run: grep --fixed-strings --line-regexp "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - name: Install Rust
        run: rustup toolchain install stable --profile minimal && rustup default stable
      # The oldest Python that the wheel claims.
      - uses: actions/setup-python@v6
        with:
          python-version: "3.10"

      - name: Build the archive
        run: |
          cargo build --locked --release --package nnprove --target "$TARGET"
          .github/pack "target/$TARGET/release/nnprove" "$TARGET" dist
      - name: Try the archive
        run: |
          tar -xzf dist/*.tar.gz -C "$RUNNER_TEMP"
          .github/smoke-test "$RUNNER_TEMP"/nnprove-*/nnprove

      # On Linux this builds in a container, which must not reuse the host's objects.
      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          rust-toolchain: stable
          manylinux: 2_28
          args: --release --out wheels --target-dir wheel-target
      - name: Try the wheel
        run: |
          python -m venv "$RUNNER_TEMP/venv"
          bin="$RUNNER_TEMP/venv/bin"
          "$bin/pip" install wheels/*-abi3-*.whl
          .github/smoke-test "$bin/nnprove"
          "$bin/nnprove" verify examples/cruise.onnx examples/brakes_when_close.py --expect unsat
          "$bin/python" -c 'import nnprove; assert nnprove.verify("examples/cruise.onnx", "examples/brakes_when_close.vnnlib").holds'
          cp wheels/*.whl dist

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum -- *.tar.gz *.whl > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes -- *.tar.gz *.whl SHA256SUMS
