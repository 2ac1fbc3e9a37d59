name: Device benchmarks

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  # Every device measures the same files.
  model:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install ".[all]" --extra-index-url https://download.pytorch.org/whl/cpu
      - run: |
          mkdir model
          cauchynet fit examples/type_k.csv --target temp_c --max-error 0.06 -o model/type_k.npz
          cauchynet export model/type_k.npz --to onnx
          cauchynet export model/type_k.npz --to tflite
      - uses: actions/upload-artifact@v4
        with:
          name: model
          path: model

  measure:
    needs: model
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/download-artifact@v4
        with:
          name: model
          path: model
      # cauchynet itself is not installed: the script runs from the runtime folder, as on a user's board.
      - run: pip install numpy numba onnxruntime ai-edge-litert
      - run: python device_tests/benchmark.py model/type_k.npz --seconds 5 --json | tee ${{ matrix.runner }}.json
        shell: bash
      - uses: actions/upload-artifact@v4
        with:
          name: result-${{ matrix.runner }}
          path: ${{ matrix.runner }}.json

  merge:
    needs: measure
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/download-artifact@v4
        with:
          pattern: result-*
          merge-multiple: true
          path: results
      - run: pip install numpy
      - run: python device_tests/benchmark.py --merge results/*.json >> "$GITHUB_STEP_SUMMARY"
