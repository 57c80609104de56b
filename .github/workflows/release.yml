# A tag such as v0.1.0 drafts a release, with a wheel and a bare binary for each platform.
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
          - { runner: ubuntu-22.04, platform: linux-x86_64 }
          - { runner: ubuntu-22.04-arm, platform: linux-aarch64 }
          - { runner: macos-14, platform: macos-aarch64 }
          - { runner: windows-2022, platform: windows-x86_64, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: rustup update stable && rustup target add wasm32-unknown-unknown
      - run: pip install maturin && maturin build --release --locked --out dist
      - name: Try the wheel
        run: |
          pip install dist/*.whl pytest
          muslin test examples/warehouse
          pytest examples/bakery
      - run: cp target/release/muslin${{ matrix.suffix }} dist/muslin-${{ matrix.platform }}${{ matrix.suffix }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: dist

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-22.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum muslin* > SHA256SUMS && gh release create "$GITHUB_REF_NAME" --draft --repo "$GITHUB_REPOSITORY" ./*
        env:
          GH_TOKEN: ${{ github.token }}
