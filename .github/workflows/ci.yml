# Untried: this workflow passes actionlint, but has never run on GitHub.
# It skips the tests of programs that a runner lacks. .ci/run installs them all, on Debian.
name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"

      - name: Restore the llama-cpp-python wheel
        id: wheel
        uses: actions/cache/restore@v4
        with:
          path: build/llama-wheel
          key: llama-${{ runner.os }}-${{ runner.arch }}-${{ hashFiles('llm_ls/installer/builds.py', '.github/workflows/ci.yml') }}
      - name: Set up, compiling llama.cpp unless its wheel was restored
        env:
          # The next runner may have another processor.
          CMAKE_ARGS: -DGGML_NATIVE=OFF
          PIP_FIND_LINKS: build/llama-wheel
        run: python3 scripts/run.py setup
      - name: Pack the llama-cpp-python wheel
        if: steps.wheel.outputs.cache-hit != 'true'
        run: .venv/${{ runner.os == 'Windows' && 'Scripts' || 'bin' }}/python -m tests.wheels build/llama-wheel
      # It is saved before the tests, so that a failing test does not cost the next run a compilation.
      - name: Save the llama-cpp-python wheel
        if: steps.wheel.outputs.cache-hit != 'true'
        uses: actions/cache/save@v4
        with:
          path: build/llama-wheel
          key: ${{ steps.wheel.outputs.cache-primary-key }}

      - name: Test
        env:
          PYTHONUTF8: "1"
        run: |
          unset CI  # with it, a missing editor fails its tests
          # The editors' tests need tmux.
          python3 scripts/run.py test ${{ runner.os == 'Windows' && '--ignore tests/editors' || '' }}

  build:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: python3 scripts/run.py build
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist/
