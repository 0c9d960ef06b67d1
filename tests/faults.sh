# shellcheck shell=bash
# Campaigns for the faults in docs/known-faults.md. Each starts from `corpus`, with no hint.

# What the filters below may use, on a minimized finding's `show` and `replay` lines in one object.
# shellcheck disable=SC2016 # these are jq's variables
FAULT_TERMS='
	def number: ltrimstr("0x") | explode | reduce .[] as $c (0; . * 16 + $c - (if $c > 57 then 87 else 48 end));
	def hex_bytes: .size as $size | ("0" * 16 + .value[2:])[-2 * $size:] | [scan("..")] | reverse;
	def written: [.edits | sort_by(.addr)[] | select(.class == "!") | hex_bytes[]] | join(" ");
	def within($name): any(.target_stack[]; .symbol == $name);
	def only_tables: .grade == "corrupt" and all(.edits[]; .class == "!");'

# campaign_finds TARGET VERDICT FILTER FUZZ_OPTION...: within a few seeds, a finding minimizes to a
# case that replays with the same signature, and of which FILTER is true.
campaign_finds() {
	local target=$1 verdict=$2 filter=$3 seed file signature grade
	shift 3
	for seed in 1 2 3 4 5; do
		expect 1 unwindfuzz fuzz -t "$target" --seed "$seed" -o "$target-$verdict-$seed" --json "$@"
		jq -r --arg verdict "$verdict" 'select(.verdict == $verdict) | "\(.file) \(.signature) \(.grade)"' out >candidates
		while read -r file signature grade; do
			expect 0 unwindfuzz minimize "$file" -o small.uwf
			expect 1 unwindfuzz replay small.uwf --json
			equal "$(jq -r .signature out)" "$signature"
			unwindfuzz show small.uwf --json | jq -sc --arg grade "$grade" 'add + {$grade}' - out | tee -a seen >small.json
			! jq -e "$FAULT_TERMS $filter" small.json >/dev/null || return 0
		done <candidates
	done
	fail "$(jq -c '{signature, edits, fault}' seen)"$'\n'"no $verdict of $target has: $filter"
}

finds_the_read_at_a_bad_pc() {
	campaign_finds libgcc crash '.grade == "plausible" and (.edits | length) == 1 and .edits[0].class == "A"
		and .fault.signal == 11 and .fault.module == "libgcc_s.so.1" and within("_Unwind_Backtrace")
		and .fault.addr == .regs.pc and .regs.pc != "0x0"' --runs 5000
}

finds_a_cycle() {
	campaign_finds "$1" loop '.grade == "plausible" and (.edits | length) > 0
		and (.frames | map(.pc) | length > (unique | length))' --runs 20000
}

# DW_OP_skip or DW_OP_bra, with a negative distance.
finds_the_endless_expression() {
	campaign_finds "$1" hang "only_tables and (written | test(\"(2f|28) .. ff\"))
		and any(.target_stack[]; .module | startswith(\"$2\"))" --corrupt --runs "${3:-5000}"
}

# A LEB128 number of four bytes or more.
finds_the_huge_register_number() {
	campaign_finds libdw oom 'only_tables and (written | test("([89a-f]. ){3}"))
		and within("dwarf_cfi_addrframe")' --corrupt --runs 3000
}

# sp is in a mapping's last bytes, so the word there faults at the first byte after it.
finds_the_read_across_a_mappings_end() {
	# shellcheck disable=SC2016 # these are jq's variables
	campaign_finds "$1" crash '.grade == "plausible" and .fault.signal == 11 and .fault.addr != null
		and (.fault.module | startswith("libunwind")) and (.fault.addr | number) as $addr
		| $addr % 4096 == 0 and any(.edits[]; .register == "sp" and ($addr - (.value | number) | . > 0 and . < 8))' --runs 30000
}

# finds_faults_in_broken_tables TARGET LIBRARY COUNT: at least COUNT signatures, aborts and wild reads
# among them, each of which needs nothing but its edits of the tables.
finds_faults_in_broken_tables() {
	expect 1 unwindfuzz fuzz -t "$1" --corrupt --runs 100000 --seed 1 -o found --json
	jq -r 'select(.grade == "corrupt" and .verdict == "crash") | .file' out >files
	has files .
	while read -r file; do
		expect 0 unwindfuzz minimize "$file" -o small.uwf
		expect 1 unwindfuzz replay --json "$file" small.uwf
		holds '.[0].signature == .[1].signature'
		unwindfuzz show small.uwf --json | jq -sc 'add' out - >>all
	done <files
	mv all out
	holds "map(select(all(.edits[]; .class == \"!\") and any(.target_stack[]; .module | startswith(\"$2\"))))
		| length >= $3 and any(.fault.signal == 6) and any(.fault.signal == 11)"
}
