# Publishes a release for a tag such as v0.3.0, under the repository in which it runs: docs/maintainers/releasing.md.
name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  test:
    uses: ./.github/workflows/test.yaml

  # A class archive can be made only on its own platform. The last job packs the command for Linux on amd64.
  commands:
    strategy:
      matrix:
        machine: [ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.machine }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-java@v5
        with: {distribution: temurin, java-version: "17"}
      - run: mvn -B -ntp -Dquick -DskipTests -pl operator package
      - run: tar -xzf "$(e2e/command target/commands)" -C target && target/gpumon/gpumon render -f config/resource/gpumonitoring.yaml >/dev/null
      - uses: actions/upload-artifact@v6
        with:
          name: command-${{ matrix.machine }}
          path: target/commands

  publish:
    needs: [test, commands]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
      GPUMON_TAG: ${{ github.ref_name }}
      GPUMON_COMMANDS: ${{ github.workspace }}/target/commands
      GPUMON_DOWNLOADS: ${{ github.server_url }}/${{ github.repository }}/releases/download/${{ github.ref_name }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-java@v5
        with: {distribution: temurin, java-version: "17"}
      - uses: actions/download-artifact@v7
        with: {pattern: command-*, merge-multiple: true, path: target/commands}
      - run: docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
      - run: e2e/publish "ghcr.io/${GITHUB_REPOSITORY,,}" >target/notes.md
      # The release exists already if the tag was made on GitHub's release page.
      - run: gh release view "$GPUMON_TAG" || gh release create "$GPUMON_TAG" --verify-tag --notes-file target/notes.md
      - run: gh release upload "$GPUMON_TAG" --clobber target/release/*
