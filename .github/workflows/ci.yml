name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          path: main
      # The tests need other people's corpora and models in ../shared/data. The repository variable
      # TEST_DATA_URL names a tar archive of that `shared` folder.
      - name: Fetch the test data
        env:
          URL: ${{ vars.TEST_DATA_URL }}
        run: |
          curl --fail --location --output shared.tar "${URL:?Set the variable TEST_DATA_URL.}"
          tar -xf shared.tar
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2  # The tests install llama.cpp with it.
        with:
          init-shell: none
      - run: main/.ci/run
