# shellcheck shell=bash
# Properties that must hold for any seed.

# random_cases SEED COUNT: writes that many to `cases`, from two programs, with a few edits each.
random_cases() {
	local bases=(sample.uwf fixed.uwf) i left edits places values
	if [ ! -e fixed.uwf ]; then
		sample_case
		expect 0 unwindfuzz record -c other -- "$PROGRAMS/witness-no-pie" once
		expect 0 unwindfuzz export -c other "$(unwindfuzz ls -c other --json | jq -r .id)" -o fixed.uwf
	fi
	# Each program's own addresses, which the other one's cases lack.
	mapfile -t values < <(unwindfuzz replay -t libgcc --json "${bases[@]}" 2>/dev/null | jq -r '.frames[].pc')
	values+=(0 1 0x423 0x401000 0xffffffffffffff00 sp sp+8 sp+16 fp)
	places=(pc sp fp rbx '[sp]' '[sp+8]' '[sp+24]' '[fp]' '[fp+8]')
	RANDOM=$1
	rm -rf cases && mkdir cases
	for ((i = 0; i < $2; i++)); do
		edits=()
		for ((left = 1 + RANDOM % 3; left > 0; left--)); do
			edits+=(--set "${places[RANDOM % ${#places[@]}]}=${values[RANDOM % ${#values[@]}]}")
		done
		unwindfuzz edit "${bases[RANDOM % 2]}" "${edits[@]}" -o "cases/$i.uwf" >/dev/null 2>err ||
			has err 'had no memory|not captured'
	done
}

# order_changes_no_verdict SEED COUNT TARGET...
order_changes_no_verdict() {
	random_cases "$1" "$2"
	local target order files
	for target in "${@:3}"; do
		for order in 1 2 3; do
			mapfile -t files < <(perl -MList::Util=shuffle -le 'srand shift; print for shuffle @ARGV' $(($1 * 3 + order)) cases/*)
			{ unwindfuzz replay -t "$target" --json "${files[@]}" 2>err || [ $? = 1 ]; } | sort >"order-$order"
		done
		same order-1 order-2
		same order-1 order-3
		jq -r .verdict order-1 >>verdicts
	done
	[ "$(sort -u verdicts | wc -l)" -gt 1 ] || fail "every case has the same verdict"
}

# minimizing_keeps_the_signature SEED COUNT FUZZ_OPTION...: for up to that many of a campaign's findings.
minimizing_keeps_the_signature() {
	[ -e corpus ] || expect 0 unwindfuzz record -- "$PROGRAMS/witness" burst 6
	local file signature
	rm -rf found
	expect 1 unwindfuzz fuzz --seed "$1" "${@:3}" -o found --json
	jq -rs "map(select(.file))[:$2][] | \"\(.file) \(.signature)\"" out >findings
	has findings .
	while read -r file signature; do
		expect 0 unwindfuzz minimize "$file" -o small.uwf
		expect 1 unwindfuzz replay --json small.uwf
		equal "$(jq -r .signature out)" "$signature"
		[ "$(stat -c %s small.uwf)" -lt "$(stat -c %s "$file")" ]
	done <findings
}
