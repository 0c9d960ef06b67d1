# shellcheck shell=bash
# Reads the table of workloads, and makes the folders in which they run.

SURVEY=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")

# rows PATTERN: those whose name matches.
rows() {
	sed 's/^\xef\xbb\xbf//; s/\r$//; s/\r/\n/g' "$SURVEY/workloads.txt" | awk -v pattern="$1" '
		!NF || $1 ~ /^#/ { next }
		NF < 3 || $1 !~ /^[a-z0-9][a-z0-9_+-]*$/ || seen[$1]++ {
			printf "survey/workloads.txt:%d: a row is a new name in lower case, packages and a command\n", NR >"/dev/stderr"
			exit 2
		}
		$1 ~ pattern { print; count++ }
		END { if (!count) { print "no workload matches " pattern >"/dev/stderr"; exit 2 } }'
}

# enter_workload NAME: in a new folder with its inputs. Sets WORDS to the command to sweep.
enter_workload() {
	local command
	read -r _ _ command < <(rows . | awk -v name="$1" '$1 == name')
	cd "$SCRATCH" && rm -rf workload && cp -r inputs workload && cd workload || return
	[[ $command != *' && '* ]] || bash -c "${command% && *}" >&2 </dev/null || return
	eval "WORDS=(${command##* && })"
}

# Everything that the workloads write goes into SCRATCH, which is removed at exit.
make_inputs() {
	SCRATCH=$(mktemp -d)
	trap 'rm -rf "$SCRATCH"' EXIT
	export HOME=$SCRATCH/workload
	cp -r "$SURVEY/files" "$SCRATCH/inputs"
	(cd "$SCRATCH/inputs" && "$SURVEY/make-inputs" && touch input)
}
