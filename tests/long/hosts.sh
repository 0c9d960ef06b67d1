# shellcheck shell=bash
# shellcheck source=tests/campaigns.sh
. "$ROOT/tests/campaigns.sh"

test_hosts_find_what_local_shards_do() {
	profiler_corpus
	start_host one
	start_host gone
	lose_host gone
	printf '%s\r\n' 1/one 1/gone 1/: >hosts
	export PARALLEL_SSH='ssh -F ssh_config' HOME=$PWD
	expect 1 unwindfuzz fuzz -t libgcc --hosts hosts --runs 20000 --seed 3 -o found --json
	has err 'warning: leaving out gone: '
	holds '.[-1].execs == 20000'
	for shard in 1 2; do
		expect 1 unwindfuzz fuzz -t libgcc --shard "$shard/2" --runs 10000 --seed 3 -o "shard-$shard"
	done
	expect 0 unwindfuzz merge shard-1 shard-2 -o merged
	# A campaign keeps the first case of a cause that it has printed, and `merge` the best.
	same_tree found merged -x '*.log' -x history -x '*.uwf'
	for folder in found merged; do
		expect 1 unwindfuzz replay --json $folder
		jq -r .cause.id out | sort >$folder.causes
	done
	same found.causes merged.causes

	echo gone >hosts
	refuses 'none of the hosts' unwindfuzz fuzz -t libgcc --hosts hosts -o found
}

test_hosts_get_the_libraries_and_stop_on_a_signal() {
	sample_case
	mkdir private
	echo 'int helper;' | cc -shared -fPIC -x c - -o private/libhelper.so
	build_mendable -Wl,--no-as-needed -Lprivate -lhelper
	start_host one
	echo '2/ssh -F ssh_config one' >hosts
	HOME=$PWD LD_LIBRARY_PATH=$PWD/private unwindfuzz fuzz -t ./target.so sample.uwf --hosts hosts --time 1000 -o found --json >out 2>err &
	local campaign=$! status=0
	await runs_fuzzers "$(cat one.pid)" 2
	await compgen -G 'homes/one/.cache/*/shard-*/found/*.uwf'
	for pid in $(descendants "$(cat one.pid)"); do
		! grep -q libhelper "/proc/$pid/maps" || lacks "/proc/$pid/maps" "$BUILD|$PWD/(private|target.so)"
	done
	kill -TERM "$campaign"
	wait "$campaign" || status=$?
	equal "$status" 1
	holds '.[-1] | .interrupted and .execs > 0 and .seconds < 500 and .findings == 1'
	find homes/one/.cache -mindepth 1 | is_empty
}

test_the_loss_of_every_host_is_never_green() {
	sample_case
	start_host one
	echo '1/ssh -F ssh_config one' >hosts
	HOME=$PWD unwindfuzz fuzz -t frame-pointer sample.uwf --hosts hosts --time 100 -o found >out 2>err &
	local campaign=$! status=0
	await runs_fuzzers "$(cat one.pid)" 1
	lose_host one
	wait "$campaign" || status=$?
	equal "$status" 2
	has err 'shard 1/1: no host finished it'
}

test_the_workflow_installs_from_a_clone() {
	mkdir temp upstream
	tar -C "$ROOT" --exclude='./build*' --exclude=./.git -cf - . | tar -C upstream -xof -
	git -C upstream init -q
	git -C upstream add .
	git -C upstream -c user.name=test -c user.email=test@example.org commit -qm all
	export RUNNER_TEMP=$PWD/temp GITHUB_PATH=$PWD/path UNWINDFUZZ_URL=$PWD/upstream UNWINDFUZZ_REF=HEAD
	CFLAGS=-O0 expect 0 run_steps '^Install'
	PATH=$(cat path):$PATH
	equal "$(command -v unwindfuzz)" "$PWD/temp/unwindfuzz/build/bin/unwindfuzz"
	FUZZ_SECONDS=3 expect 1 project_job
	TARGET=libgcc WORKLOAD=$PROGRAMS/handwritten SWEPT_MODULE=handwritten GITHUB_STEP_SUMMARY=$PWD/summary \
		expect 1 run_steps '^Sweep'
	has out 'blame tables: .forgetful'
}
