# shellcheck shell=bash
# For the tests of campaigns.

# build_mendable [FLAG...]: writes target.so. See tests/plugins/mendable.c.
build_mendable() {
	cc -D_GNU_SOURCE -I"$ROOT/include" -O1 -shared -fPIC "$@" "$ROOT/tests/plugins/mendable.c" -o target.so
}

count_findings() {
	find "$1" -maxdepth 1 -name '*.uwf' | wc -l
}

# descendants PID: it and all below it.
descendants() {
	local child
	echo "$1"
	for child in $(pgrep -P "$1" || true); do
		descendants "$child"
	done
}

# runs_fuzzers PID COUNT: at least that many libFuzzer workers are below it.
runs_fuzzers() {
	[ "$(ps -o comm= -p "$(descendants "$1" | paste -sd,)" | grep -c '^fuzzer$')" -ge "$2" ]
}

is_gone() {
	! ps -o stat= -p "$1" | grep -qv Z
}

# start_host NAME: a private sshd on loopback, with homes/NAME as its home. `ssh -F ssh_config NAME`
# reaches it, and NAME.pid has its id.
start_host() {
	local name=$1 port pid
	[ -e key ] || ssh-keygen -q -t ed25519 -N '' -f key
	[ "$(id -u)" != 0 ] || mkdir -p /run/sshd
	ssh-keygen -q -t ed25519 -N '' -f "$name.key"
	mkdir -p "homes/$name"
	for _ in {1..20}; do
		port=$((20000 + RANDOM % 10000))
		cat >"$name.conf" <<-EOF
			ListenAddress 127.0.0.1:$port
			HostKey $PWD/$name.key
			AuthorizedKeysFile $PWD/key.pub
			AuthenticationMethods publickey
			StrictModes no
			PidFile none
			SetEnv HOME=$PWD/homes/$name PATH=$PWD/homes/$name/bin:/usr/bin:/bin
			ForceCommand cd && eval "\$SSH_ORIGINAL_COMMAND"
		EOF
		: >"$name.log"
		/usr/sbin/sshd -D -e -f "$PWD/$name.conf" 2>>"$name.log" &
		pid=$!
		await grep -qE 'Server listening|Cannot bind' "$name.log"
		! grep -q 'Server listening' "$name.log" || break
	done
	has "$name.log" 'Server listening'
	echo "$pid" >"$name.pid"
	echo "$name $(cat "$name.key.pub")" >>known_hosts
	cat >>ssh_config <<-EOF
		Host $name
		HostName 127.0.0.1
		Port $port
		HostKeyAlias $name
		IdentityFile $PWD/key
		IdentitiesOnly yes
		IdentityAgent none
		UserKnownHostsFile $PWD/known_hosts
		KexAlgorithms curve25519-sha256
	EOF
}

# lose_host NAME: ends the server and all that it runs, as a loss of power would. Its port stays
# out of reach, in case another program takes it.
lose_host() {
	sed -i "/^Host $1\$/a ProxyCommand false" ssh_config
	descendants "$(cat "$1.pid")" | xargs kill -KILL 2>/dev/null || true
}

WORKFLOW=$ROOT/examples/ci/github-actions.yml

workflow_json() {
	perl -MYAML::Tiny -MJSON::PP -e 'print encode_json(YAML::Tiny->read(shift)->[0])' "$WORKFLOW"
}

# run_steps REGEX: runs the workflow's shell steps whose names match, as GitHub's runner would. The
# environment overrides the workflow's own.
run_steps() {
	local workflow script name value
	workflow=$(workflow_json)
	while IFS='=' read -r name value; do
		[ -n "${!name:-}" ] || export "$name=$value"
	done < <(jq -r '.env | to_entries[] | "\(.key)=\(.value)"' <<<"$workflow")
	while IFS= read -r -d '' script; do
		bash --noprofile --norc -eo pipefail -c "$script" </dev/null || return
	done < <(jq -j --arg names "$1" '.jobs[].steps[] | select(.run and (.name | test($names))) | .run + "\u0000"' <<<"$workflow")
}

# project_job: every step but the installation and the sweep, on a project of tests/plugins/mendable.c.
project_job() {
	# shellcheck disable=SC2016 # the step expands these
	TARGET=./target.so WORKLOAD="$PROGRAMS/busy 150 3" FUZZ_SECONDS=${FUZZ_SECONDS:-1} GITHUB_STEP_SUMMARY=$PWD/summary \
		BUILD_COMMAND='cc -D_GNU_SOURCE -I"$ROOT/include" -O1 -shared -fPIC $FLAGS "$ROOT/tests/plugins/mendable.c" -o target.so' \
		run_steps '^(?!Install|Sweep)'
}
