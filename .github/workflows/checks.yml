name: checks
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  checks:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: bash .ci/run
  # The two ends of what pyproject.toml allows.
  versions:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { python: "3.11", resolution: lowest-direct }
          - { python: "3.14", resolution: highest } # onnxruntime has no wheels beyond it
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - run: pip install uv
      # Named with -r, the dependencies count as direct ones.
      - run: >-
          uv pip install --system --no-cache --resolution ${{ matrix.resolution }}
          -r pyproject.toml --extra test
      - run: pip install --no-deps .
      - run: pytest
