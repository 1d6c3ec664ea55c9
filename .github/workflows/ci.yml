name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm # Debian, whose chromium is no snap
    strategy:
      fail-fast: false
      matrix:
        stage: ["checks", "wheel", "3.11 lowest", "3.11 newest", "3.13 lowest", "3.13 newest"]
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run ${{ matrix.stage }}
