# shellcheck shell=bash
# shellcheck source=tests/campaigns.sh
. "$ROOT/tests/campaigns.sh"

# The folder stands for the checkout and the cache at once.
test_the_workflow_follows_a_fault_from_its_finding_to_its_fix() {
	FUZZ_SECONDS=3 expect 1 project_job
	has out '^.unwindfuzz/found/crash-.*mendable:crash:look_up'
	has summary '^## unwindfuzz: 1 finding'
	has .unwindfuzz/found/report.html 'mendable:crash:look_up'
	cp -r .unwindfuzz/found findings
	TARGET=./target.so expect 0 bash -c "$(grep '^unwindfuzz promote -t .*--reason' "$ROOT/docs/guide/ci.md")"
	packs=$(ls .unwindfuzz/corpus/packs)

	expect 0 project_job
	has err 'resumed .unwindfuzz/found with 1 finding'
	equal "$(grep -c '^0 new failures, and 1 known' err)" 2
	equal "$(ls .unwindfuzz/corpus/packs)" "$packs"

	FLAGS=-DMENDED expect 0 project_job
	has err 'fuzz/known.txt:1: .* no longer fails, even on its saved case'

	: >fuzz/known.txt
	expect 1 project_job
	has out 'file: fuzz/regressions/mendable-crash'
	lacks err '^fuzzing'
}

test_the_workflows_sweep_fails_on_wrong_tables_until_they_are_known() {
	export TARGET=libgcc WORKLOAD=$PROGRAMS/handwritten SWEPT_MODULE=handwritten GITHUB_STEP_SUMMARY=$PWD/summary
	mkdir fuzz && touch fuzz/known.txt
	expect 1 run_steps '^Sweep'
	has summary 'forgetful'
	has .unwindfuzz/swept/report.html 'forgetful'
	cp -r .unwindfuzz/swept .
	expect 0 bash -c "$(grep '^unwindfuzz promote swept' "$ROOT/docs/guide/ci.md")"
	expect 0 run_steps '^(Replay|Sweep)'
}
