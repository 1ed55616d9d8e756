name: Packages

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  packages:
    runs-on: ubuntu-24.04
    # The packages need a glibc at least as new as the one that they are built on.
    container: rust:1.95-bookworm
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: scripts/package
      - uses: actions/upload-artifact@v4
        with:
          name: joust-${{ github.ref_name }}
          path: target/dist/*
          if-no-files-found: error
