# shellcheck shell=bash
# shellcheck disable=SC2016 # The dollars are gdb's and jq's.
# Makes the edits of a finding in the real program, with gdb, and has the kernel deliver the signal.
# The program makes the folder `ready` and then spins, so that every run comes to the same state.

# From `show --json`: gdb's commands. An address near the recorded sp or pc keeps its distance. A guard
# page could not lie at just any byte, so the 16 KiB beyond the stack's room are compared instead.
EDIT_COMMANDS='
	def original($name): (.edits[] | select(.register == $name).original) // .regs[$name];
	def moved: "((unsigned long)(\(.) - $old_sp + 0x100000) < 0x200000 ? \(.) - $old_sp + $new_sp : " +
		"(unsigned long)(\(.) - $old_pc + 0x100000) < 0x200000 ? \(.) - $old_pc + $new_pc : \(.))";
	def edits($kind): .edits[] | select(.kind == $kind and $edits);
	"set $old_pc = \(original("pc"))", "set $old_sp = \(original("sp"))",
	"while ((long)$pc - $old_pc) % 4096", "stepi", "end",
	"set $new_pc = (long)$pc", "set $new_sp = (long)$sp",
	"set $extra = \((.xstate | length / 2) as $real | [edits("cpu") | "\(.value) - \($real)"][0] // 0)",
	(edits("room") | "set $end = $new_sp - 128 - \(.value) + $extra", "restore filler binary $end-16384"),
	(edits("memory") | "set {\({"1": "char", "2": "short", "4": "int", "8": "long"}["\(.size)"])}\(.addr | moved) = \(.value | moved)"),
	(edits("register") | "frame 0", "set $\(.register | sub("^fp$"; "rbp")) = \(.value | moved)"),
	"handle SIGPROF pass", "queue-signal SIGPROF", "stepi",
	(edits("argument") | "set $\({siginfo_argument: "rsi", ucontext_argument: "rdx"}[.place]) = \(.value | moved)"),
	"tbreak **(long *)$sp", "echo delivered\\n", "continue", "printf \"stopped at %ld\\n\", (long)$pc % 4096",
	(edits("room") | "dump binary memory beyond $end-16384 $end")'

# deliver FINDING EDITS COMMAND...: EDITS is true or false. gdb's output is left in `shown`.
deliver() {
	rm -rf ready beyond
	printf '%16384s' '' >filler
	# The first signals warm the handler up. The next are dropped, so that V8 has a sample due.
	{
		printf '%s\n' 'set language c' 'handle SIGURG nostop noprint nopass' 'tcatch syscall mkdir mkdirat' run \
			'handle SIGPROF stop' continue continue continue 'handle SIGPROF nopass' continue continue continue \
			'handle SIGPROF nostop noprint' 'set scheduler-locking on'
		unwindfuzz show --json "$1" | jq -r --argjson edits "$2" "$EDIT_COMMANDS"
	} >commands
	timeout 120 gdb -nx -batch -readnever -iex 'set auto-load off' -x commands --args env -i "${@:3}" >printed 2>&1 || true
	sed -n '/^delivered$/,$p' printed >shown
}

# is_shown FINDING COMMAND...: the real handler fails as a replay says, and at the same instruction.
is_shown() {
	expect 1 unwindfuzz replay --run-recorded-code --json "$1"
	jq -c '{signature, cause: .cause.text, fault}' out
	deliver "$1" true "${@:2}"
	if [ "$(jq -r .verdict out)" = stack ]; then
		has beyond '[^ ]'
	elif jq -e 'any(.target_stack[]; .symbol == "runtime.throw")' out >/dev/null; then
		has shown '^fatal error: '
	else
		has shown 'received signal SIGSEGV'
		has shown "^stopped at $(($(jq -r .fault.offset out) % 4096))\$"
	fi
}

# findings_are_real CAUSES COMMAND...: a campaign has causes with each of these comma-separated words,
# and all its findings are shown. With no edit, the handler returns.
findings_are_real() {
	need_x86_64
	local causes=$1 pid file
	shift
	rm -rf ready
	setarch -R env -i "$@" >/dev/null 2>&1 &
	pid=$!
	await test -e ready
	# V8 ignores a signal for which no sample is due, so one is not enough.
	expect 1 unwindfuzz fuzz --live --allow all --signal PROF --after 0.3 --max 3 --runs 5000 --seed 1 --json \
		--mutations no-lock-held,no-module-gone,no-reentry -o edited -p $pid
	kill -KILL $pid
	holds 'map(.cause.text // empty) as $texts | $causes | split(",") | all(. as $words | $texts | any(contains($words)))' \
		--arg causes "$causes"
	jq -r '.file // empty' out >files
	while read -r file; do
		is_shown "$file" "$@" </dev/null
	done <files
	deliver "$(head -n 1 files)" false "$@"
	has shown 'Temporary breakpoint [0-9]+, '
}
