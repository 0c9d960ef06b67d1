# Copy this to .github/workflows/unwindfuzz.yml, and set the first lines under `env`. docs/guide/ci.md of
# unwindfuzz explains it.
name: unwindfuzz

on:
  push:
  pull_request:
  schedule:
    - cron: "17 3 * * *"

permissions:
  contents: read

env:
  # A bundled target, a plug-in's path, or LIBRARY:HANDLER.
  TARGET: libgcc
  # Builds the target and the workload.
  BUILD_COMMAND: make
  # A program that is busy for a few seconds. Its stacks are what gets mutated.
  WORKLOAD: ./workload
  # The program or library whose every instruction is checked while the workload runs.
  SWEPT_MODULE: workload
  FUZZ_SECONDS: 300
  SWEEP_SECONDS: 300

  # Repository variables: where to clone unwindfuzz from, and a tag or commit of it.
  UNWINDFUZZ_URL: ${{ vars.UNWINDFUZZ_URL }}
  UNWINDFUZZ_REF: ${{ vars.UNWINDFUZZ_REF }}

jobs:
  fuzz:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v6

      - name: Install unwindfuzz
        run: |
          tool=$RUNNER_TEMP/unwindfuzz
          git clone --quiet "${UNWINDFUZZ_URL:?set this repository variable}" "$tool"
          git -C "$tool" checkout --quiet "${UNWINDFUZZ_REF:-HEAD}"
          make -s -C "$tool" deps
          make -s -C "$tool" -j"$(nproc)" BUILD=build
          echo "$tool/build/bin" >>"$GITHUB_PATH"

      - name: Build the target
        run: |
          bash -ec "$BUILD_COMMAND"
          mkdir -p fuzz
          touch fuzz/known.txt

      - name: Replay the regressions
        run: |
          if [ -d fuzz/regressions ]; then
            unwindfuzz replay -q -t "$TARGET" --known fuzz/known.txt fuzz/regressions \
              --markdown "$GITHUB_STEP_SUMMARY"
          fi

      - name: Restore the campaign
        uses: actions/cache/restore@v5
        with:
          path: .unwindfuzz
          key: unwindfuzz-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: unwindfuzz-

      # The campaign's inputs belong to its corpus, so the two are kept together.
      - name: Record a corpus, unless the cache has one
        id: record
        run: |
          if ! unwindfuzz verify -c .unwindfuzz/corpus 2>/dev/null; then
            rm -rf .unwindfuzz/corpus
            read -ra workload <<<"$WORKLOAD"
            unwindfuzz record -c .unwindfuzz/corpus --hz 200 --max 500 -- "${workload[@]}"
          fi

      # With exec, the signal of a cancelled job reaches unwindfuzz, which then ends in good order.
      - name: Fuzz
        run: |
          exec unwindfuzz fuzz -t "$TARGET" -c .unwindfuzz/corpus -o .unwindfuzz/found \
            --known fuzz/known.txt -j "$(nproc)" --time "$FUZZ_SECONDS" \
            --markdown "$GITHUB_STEP_SUMMARY" --html .unwindfuzz/found/report.html

      # It runs even after the campaign has found something. It skips what has passed before.
      - name: Sweep
        if: ${{ !cancelled() && steps.record.outcome == 'success' }}
        run: |
          read -ra workload <<<"$WORKLOAD"
          exec unwindfuzz sweep -t "$TARGET" --only "$SWEPT_MODULE" -o .unwindfuzz/swept \
            --known fuzz/known.txt --time "$SWEEP_SECONDS" --markdown "$GITHUB_STEP_SUMMARY" \
            --html .unwindfuzz/swept/report.html -- "${workload[@]}"

      - name: Save the campaign
        if: always() && hashFiles('.unwindfuzz/corpus/packs/*') != ''
        uses: actions/cache/save@v5
        with:
          path: .unwindfuzz
          key: unwindfuzz-${{ github.run_id }}-${{ github.run_attempt }}

      - name: Upload the findings
        if: failure()
        uses: actions/upload-artifact@v6
        with:
          name: findings
          path: |
            .unwindfuzz/found/*.uwf
            .unwindfuzz/found/report.html
          include-hidden-files: true
          if-no-files-found: ignore

      - name: Upload the sweep's findings
        if: failure()
        uses: actions/upload-artifact@v6
        with:
          name: swept
          path: |
            .unwindfuzz/swept/*.uwf
            .unwindfuzz/swept/report.html
          include-hidden-files: true
          if-no-files-found: ignore
