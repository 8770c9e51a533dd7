name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          # An old Ubuntu inside, so that the binaries ask for an old glibc.
          - { os: ubuntu-24.04, image: "buildpack-deps:jammy", target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-24.04-arm, image: "buildpack-deps:jammy", target: aarch64-unknown-linux-gnu }
          - { os: macos-15, target: aarch64-apple-darwin }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.image }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - if: matrix.image
        run: |
          curl --proto '=https' -sSf https://sh.rustup.rs | sh -s -- -y --default-toolchain none
          echo "$HOME/.cargo/bin" >>"$GITHUB_PATH"
      - run: rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0
      - run: cargo build --locked --release
      - name: The tag names this version, and the binary works
        run: |
          test "$(target/release/yonabe --version)" = "yonabe ${GITHUB_REF_NAME#v}"
          target/release/yonabe demo
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: astral-sh/setup-uv@v6
      - name: Pack
        env:
          TARGET: ${{ matrix.target }}
        run: |
          packaging/archive dist "$TARGET" target/release/yonabe
          packaging/npm/pack dist "$TARGET" target/release/yonabe
          packaging/npm/pack wrapper
          uv run --no-project --with maturin==1.17.3 bash packaging/wheel dist --release
      - name: The wheel and the npm package work
        run: |
          uvx --from dist/*.whl yonabe demo
          npm install --global --offline --prefix "$RUNNER_TEMP/npm" ./wrapper/*.tgz ./dist/*.tgz
          "$RUNNER_TEMP/npm/bin/yonabe" demo
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist/*
      # It is the same on every platform.
      - if: strategy.job-index == 0
        uses: actions/upload-artifact@v4
        with:
          name: npm-wrapper
          path: wrapper/*

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum -- *.tar.gz *.whl *.tgz >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --verify-tag --generate-notes ./*
        env:
          GH_TOKEN: ${{ github.token }}
