# shellcheck shell=bash
# shellcheck source=tests/campaigns.sh
. "$ROOT/tests/campaigns.sh"

test_hosts_finish_a_campaign_though_one_is_lost() {
	sample_case
	build_mendable -UMENDED
	mv target.so "it's a {} target.so"
	start_host one
	start_host two
	# Host two will go down halfway through sending its results.
	mkdir homes/two/bin
	cat >homes/two/bin/tar <<-'EOF'
		#!/bin/sh
		[ "$1" = -cf ] || PATH=${PATH#*:} exec tar "$@"
		PATH=${PATH#*:} tar "$@" | head -c 5000
		touch ~/sending
		exec sleep 300
	EOF
	chmod +x homes/two/bin/tar
	printf '%s\n' '# the lab' '1/ssh -F ssh_config one' '' '1/ssh -F ssh_config two  # flaky' >hosts
	rm out
	HOME=$PWD unwindfuzz fuzz -t "./it's a {} target.so" sample.uwf --hosts hosts --runs 4001 -o found --json --markdown r.md >out 2>err &
	local campaign=$! status=0
	await test -e homes/two/sending
	lose_host two
	wait "$campaign" || status=$?
	[ "$status" = 1 ] || fail "$(cat err)"
	has err 'warning: lost ssh -F ssh_config two'
	holds 'length == 2 and .[1].execs == 4001 and (.[0].signature | test("^mendable:crash:look_up"))'
	expect 1 unwindfuzz replay -t "./it's a {} target.so" found
	find homes/one -type f -path '*unwindfuzz*' | is_empty
	[ -n "$(ls found/.campaign/queue)" ]
	expect 0 unwindfuzz report found -o again.md
	has r.md '\| 4,001 \|'
	has r.md "replay -t .*s a .* target.so' found/crash"
	same r.md again.md
}

test_bad_host_files() {
	sample_case
	local line
	for line in '-oProxyCommand=x one' 'me@one me@two' 'one,two' '0/one' 'one;' '..' $'one\none' '# none'; do
		echo "$line" >hosts
		refuses 'hosts(:[12]:| lists no host)' unwindfuzz fuzz -t libgcc sample.uwf --hosts hosts -o found
	done
	refuses 'cannot open nowhere' unwindfuzz fuzz -t libgcc sample.uwf --hosts nowhere -o found
	refuses 'drop --shard' unwindfuzz fuzz -t libgcc sample.uwf --hosts hosts --shard 1/2 -o found
	[ ! -e found ]
}
