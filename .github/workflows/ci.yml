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
        stage: ["checks", "wheel", "lowest", "scrapy 2.11.2", "scrapy 2.13.4", "newest"]
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run ${{ matrix.stage }}
