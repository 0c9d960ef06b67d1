# shellcheck shell=bash
# shellcheck disable=SC2016 # The dollars are jq's.
# For tests of `record --step`.

show_all() {
	unwindfuzz ls --json | show_listed
}

# Leaves in `out` the cases that its input lists as JSON.
show_listed() {
	jq -r .id | xargs unwindfuzz show --json |
		jq -c '{id, pid, tid, true_frames, pc: .regs.pc, sp: .regs.sp, occurrences}' >out
}

# agrees_with TARGET [FILTER]: its walk starts with each true stack that the filter selects.
agrees_with() {
	unwindfuzz replay -t "$1" --json >walks || [ $? = 1 ]
	holds '($walks | INDEX(.id)) as $by_id | map(select(.true_frames) | select('"${2:-true}"')) | length > 0 and
		all([.true_frames[].pc] == [$by_id[.id].frames[:(.true_frames | length)][].pc])' --slurpfile walks walks
}

# saw STACK...: each is a regex for a whole true stack, as names or modules. `!` marks interruption.
saw() {
	local stack
	jq -r '[.true_frames // [] | to_entries[] | (.value.symbol // .value.module) +
		(if .key > 0 and .value.interrupted then "!" else "" end)] | join(" ")' out | sort -u >stacks
	for stack; do
		has stacks "^$stack\$"
	done
}

# Where code keeps frame pointers, their chain is the true stack. It passes over a caller whose
# callee has no frame yet, as in a prologue. HotSpot's interpreter calls the JVM's own code through a
# subroutine that never has one.
agrees_with_frame_pointers() {
	unwindfuzz replay -t frame-pointer --json >walks || [ $? = 1 ]
	holds 'def is_frameless($i): $i > 1 and (.[$i - 2].symbol // "" | startswith("_ZN18InterpreterRuntime")) and .[$i].symbol == "Interpreter";
		($walks | INDEX(.id)) as $by_id | map(select(.true_frames)) |
		all([.true_frames | range(1; length) as $i | select(is_frameless($i) | not)[$i].pc] as $true |
		[$by_id[.id].frames[1:][].pc] as $walk | any($true, $true[1:]; . == $walk[:length]))' --slurpfile walks walks
}
