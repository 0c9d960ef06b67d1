# shellcheck shell=bash

test_mutations_chooses_classes_and_turns_one_off() {
	sample_case
	fuzz=(unwindfuzz fuzz -t "$PLUGINS/oracles.so:reads_siginfo" sample.uwf --seed 1 --json)
	expect 1 "${fuzz[@]}" --runs 200 --mutations arguments -o only
	expect 0 unwindfuzz ls only --json
	holds 'all(.edits | all(.class == "S"))'
	expect 0 "${fuzz[@]}" --runs 5000 --mutations no-arguments -o without
	holds '.[-1] | .mutated > 4500 and .verdicts.crash == 0'
	expect 1 "${fuzz[@]}" --runs 5000 --mutations no-cycle,no-vectors -o others
	refuses "there is no class 'argument'" "${fuzz[@]}" --mutations no-argument -o misspelt
	has err 'Choose from bad-pc, '
	# Only aarch64 has a link register.
	[ "$(uname -m)" != x86_64 ] ||
		refuses 'no class of --mutations link-register fits' "${fuzz[@]}" --runs 50 --mutations link-register -o unfit
}
