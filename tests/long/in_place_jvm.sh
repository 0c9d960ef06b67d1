# shellcheck shell=bash
# shellcheck source=tests/in_place.sh
. "$ROOT/tests/in_place.sh"

test_a_jvm_campaign_is_spread_and_its_finding_minimizes() {
	need_x86_64
	local jvm=$BUILD/examples/jvm file signature
	[ -e "$jvm/agent.so" ] || skip "no JDK is installed"
	expect 1 unwindfuzz fuzz --live --after 1 --runs 12000 --mutations bad-pc,junk-pointer -j 2 --seed 1 --json \
		-o found -- sh -c 'exec "$@" >printed' sh java -agentpath:"$jvm/agent.so" -cp "$jvm" Workload 4
	has printed '^every round gave'
	# The timer counts CPU time, so a busy machine gives fewer signals.
	has err '^took [0-9]+ signals at ([5-9]|1[0-6]) distinct pcs, from [1-9]'
	file=$(finding '^in-place:crash')
	signature=$(jq -r --arg file "$file" 'select(.file == $file).signature' out)
	expect 0 unwindfuzz minimize --run-recorded-code "$file" -o small.uwf
	(($(stat -c %s small.uwf) < 1000000)) || fail "it has $(stat -c %s small.uwf) bytes"
	repeats 2 small.uwf
	equal "$(jq -r .signature out)" "$signature"
}
