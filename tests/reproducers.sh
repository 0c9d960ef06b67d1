# shellcheck shell=bash
# What the tests of `export --format c` share.

# reproducer CASE [OPTION...]: builds ./reproducer with the command that its own text gives.
reproducer() {
	local words
	expect 0 unwindfuzz export --format c "$@" -o reproducer.c
	read -ra words < <(sed -n 's|^//   \(cc .*\) && .*|\1|p' reproducer.c)
	"${words[@]/THIS_FILE/reproducer.c}" -Wall -Wextra -Werror
}
