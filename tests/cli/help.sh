# shellcheck shell=bash

# on_terminal COMMAND: leaves what a terminal would get in `out`.
on_terminal() {
	TERM=${term:-xterm} SHELL=/bin/sh script -qec "$1" /dev/null >out || true
}

# completions WORD...: what bash would offer for the last word.
completions() {
	# shellcheck disable=SC2016 # the inner shell expands these
	bash -c '. ./completion; COMP_WORDS=(unwindfuzz "$@") COMP_CWORD=$#
		_unwindfuzz unwindfuzz "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}"' bash "$@"
}

test_a_mistyped_word_gets_a_suggestion() {
	for pair in fuz:fuzz relpay:replay minimise:minimize min:minimize Record:record list:ls hlep:help fuzzing:fuzz; do
		refuses "no verb '${pair%:*}'" unwindfuzz "${pair%:*}"
		has err "Did you mean '${pair#*:}'"
	done
	for word in zebra '' "$(printf 'x%.0s' {1..300})"; do
		refuses 'no verb' unwindfuzz "$word"
		lacks err 'Did you mean'
	done
	for pair in --tagret=x:target --timeuot:timeout -json:json --stack_budget:stack-budget; do
		refuses "no option ${pair%:*}" unwindfuzz replay -q "${pair%:*}"
		has err "Did you mean --${pair#*:}\?"
	done
	refuses 'no option --verison' unwindfuzz --verison
	has err 'Did you mean --version'
	refuses '--json takes no value' unwindfuzz ls --json=yes
	refuses '-t needs a value' unwindfuzz replay --json -t
}

test_check_usage_runs_nothing() {
	expect 0 unwindfuzz --check-usage record -c made -- touch file
	[[ ! -e made && ! -e file ]]
	refuses 'argument is missing' unwindfuzz --check-usage diff one
}

test_the_man_page_and_the_completion_have_every_verb_and_option() {
	unwindfuzz --man-page >page
	MANWIDTH=300 expect 0 man --warnings=w -l page
	[ ! -s err ]
	unwindfuzz --bash-completion >completion
	unwindfuzz --help | sed -n 's/^  \([a-z][a-z-]*\) .*/\1/p' >verbs
	has verbs '^fuzz$'
	for verb in $(<verbs); do
		unwindfuzz "$verb" --help >help
		grep -qF -- "$(sed -n 's/^Example: //p' help)" out || fail "the man page lacks the example of $verb"
		options=$(sed -nE 's/^  (-.,|   ) (--[a-z-]+).*/\2/p' help | xargs)
		equal "$(completions "$verb" --)" "$options"
		sed -n "/^OPTIONS/,/^VERBS/p;/^   $verb\$/,/^ *Example/p" out >section
		for option in $options; do
			has section "^ +(-., )?$option( |\$)"
		done
	done
}

test_completion_knows_values() {
	unwindfuzz --bash-completion >completion
	equal "$(completions mini)" minimize
	equal "$(completions -c replay help doc)" doctor
	equal "$(completions --corpus = x --json replay -t libg)" libgcc
	equal "$(completions fuzz --stack '')" 'restored alternate'
	equal "$(completions fuzz --stack = a)" alternate
	equal "$(completions import --signal SIGPR)" SIGPROF
	{ completions fuzz -o '' && completions fuzz --runs '' && completions show '' && completions record -- ls --; } | is_empty
}

test_colour_is_only_for_a_terminal_that_wants_it() {
	unset NO_COLOR
	for command in 'unwindfuzz frob' 'unwindfuzz ls --help' 'NO_COLOR= unwindfuzz --help'; do
		on_terminal "$command"
		has out $'\033\\[1'
	done
	for command in 'NO_COLOR=1 unwindfuzz frob' 'NO_COLOR=1 unwindfuzz --help' 'TERM=dumb unwindfuzz frob' \
		'unwindfuzz --help | cat' 'unwindfuzz frob 2>&1 | cat'; do
		on_terminal "$command"
		has out unwindfuzz
		lacks out $'\033'
	done
}

test_progress_is_redrawn_on_a_terminal_and_plain_in_a_log() {
	sleep 300 &
	local sleeper=$!
	on_terminal "unwindfuzz record --hz 20 --max 15 -p $sleeper"
	has out $'\r\033\\[K[0-9]+ of 15 snapshots, [0-9.]+ a second, [0-9]+ s left\r'
	expect 0 unwindfuzz record --hz 20 --max 55 -p "$sleeper"
	has err '^[0-9]+ of 55 snapshots, [0-9.]+ a second, [0-9]+ s left$'
	lacks err $'\r|\033'
}
