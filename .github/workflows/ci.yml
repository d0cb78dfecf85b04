name: CI
on:
  push: {branches: [main]}
  pull_request:
permissions: {contents: read}
concurrency: {group: "${{ github.ref }}", cancel-in-progress: true}
jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    # The tests on real kubelets make namespaces and a cgroup.
    container: {image: "debian:12", options: --privileged}
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates git make procps
      - uses: actions/checkout@v4
        with: {fetch-depth: 0}  # The last release is built from its commit.
      - uses: mamba-org/setup-micromamba@v2
        with: {init-shell: none}
      - run: git config --global --add safe.directory '*' && .ci/run
