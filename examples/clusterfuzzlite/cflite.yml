# Goes in .github/workflows/.
name: ClusterFuzzLite
on: pull_request
permissions:
  contents: read
  actions: read
jobs:
  fuzz:
    runs-on: ubuntu-24.04
    steps:
      # The actions read base_os_version from this copy of project.yaml.
      - uses: actions/checkout@v6
        with:
          submodules: true
      - uses: google/clusterfuzzlite/actions/build_fuzzers@v1
        with:
          language: c
          sanitizer: address
          github-token: ${{ secrets.GITHUB_TOKEN }}
      - uses: google/clusterfuzzlite/actions/run_fuzzers@v1
        with:
          mode: code-change
          fuzz-seconds: 300
          sanitizer: address
          github-token: ${{ secrets.GITHUB_TOKEN }}
