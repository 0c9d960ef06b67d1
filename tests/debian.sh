# shellcheck shell=bash
# Packages of other Debian releases. They come from the archive that this machine's apt uses, and
# nothing is installed.

# use_suite SUITE: makes `apt` the options with which apt's programs see only that suite.
use_suite() {
	local archive
	# shellcheck disable=SC2016 # apt expands it
	archive=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
	[ -n "$archive" ] || skip "apt has no Debian archive; run 'apt-get update'"
	mkdir -p apt/{lists/partial,none}
	echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $archive $1 main" >apt/sources.list
	apt=(-o "Dir::Etc::sourcelist=$PWD/apt/sources.list" -o "Dir::Etc::sourceparts=$PWD/apt/none"
		-o "Dir::State::lists=$PWD/apt/lists" -o Dir::State::status=/dev/null -o "Dir::Cache=$PWD/apt")
	expect 0 apt-get "${apt[@]}" update
}

# unpack_packages PACKAGE...: from that suite, into the folder `tree`.
unpack_packages() {
	local deb
	mkdir debs
	(cd debs && expect 0 apt-get "${apt[@]}" download "$@")
	for deb in debs/*.deb; do
		dpkg-deb -x "$deb" tree
	done
}
