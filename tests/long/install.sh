# shellcheck shell=bash
# shellcheck source=tests/installed.sh
. "$ROOT/tests/installed.sh"

# These build from nothing. With ccache in PATH, the folder's random name must not count.
use_cache() {
	export CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1
}

test_a_copy_from_a_clone_that_is_then_deleted() {
	[ -e "$ROOT/.git" ] || skip "the sources are not a git clone"
	git clone -q "$ROOT" clone
	git -C "$ROOT" diff HEAD | git -C clone apply --allow-empty
	(cd clone && use_cache && expect 0 make -s -j"$(nproc)" BUILD=build install prefix="$OLDPWD/prefix")
	rm -rf clone
	does_the_main_job "$PWD/prefix"
}

# dpkg installs it under a root of its own, against a copy of this machine's list of packages.
test_a_copy_from_the_debian_package() {
	use_cache
	DEB_BUILD_OPTIONS=parallel=$(nproc) expect 0 make -s -C "$ROOT" deb BUILD="$PWD/made"
	dpkg-deb -f made/*.deb Depends >depends
	for package in libc6 libdw1 libgcc-s1 libunwind8 "$(dpkg -S "*/$(cc -dumpmachine)/libunwind.so.1" | cut -d : -f 1)"; do
		has depends "(^| )$package( |,|$)"
	done
	# Only an uploader can give the address that these two want.
	expect 0 lintian --fail-on error,warning --suppress-tags malformed-contact,bogus-mail-host-in-debian-changelog made/*.deb
	mkdir -p root/var/lib/dpkg/{info,updates}
	cp /var/lib/dpkg/status root/var/lib/dpkg/
	cp /var/lib/dpkg/info/format root/var/lib/dpkg/info/
	local dpkg=(env PATH="$PATH:/usr/sbin:/sbin" dpkg --root="$PWD/root" --log="$PWD/log" --force-not-root)
	expect 0 "${dpkg[@]}" --install made/*.deb
	expect 0 "${dpkg[@]}" --verify unwindfuzz
	[ ! -s out ]
	rm -r made
	PKG_CONFIG_SYSROOT_DIR=$PWD/root does_the_main_job "$PWD/root/usr"
	expect 0 "${dpkg[@]}" --purge unwindfuzz
	[ ! -e root/usr ]
}

test_the_clusterfuzzlite_recipe_builds_its_own_unwindfuzz() {
	mkdir -p third_party/unwindfuzz work fuzzers
	expect 0 make -s -C "$ROOT" dist BUILD="$PWD/made"
	tar -xzf made/*.tar.gz -C third_party/unwindfuzz --strip-components=1
	cp -r "$ROOT/examples/clusterfuzzlite" .clusterfuzzlite
	expect 0 unwindfuzz init .clusterfuzzlite
	profiler_corpus .clusterfuzzlite/corpus
	local cflags='-O1 -g -fsanitize=address -fsanitize=fuzzer-no-link'
	CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1 expect 0 env PATH="${PATH//"$BUILD/bin:"/}" CC=clang CXX=clang++ CFLAGS="$cflags" \
		CXXFLAGS="$cflags" LIB_FUZZING_ENGINE=-fsanitize=fuzzer OUT="$PWD/fuzzers" WORK="$PWD/work" .clusterfuzzlite/build.sh
	[ -x work/unwindfuzz/bin/unwindfuzz ]
	rm -r third_party work .clusterfuzzlite
	expect 0 fuzzers/unwind_fuzzer -runs=200000
	has err '^Done 200000 runs'
}

test_actionlint_accepts_the_example_workflows() {
	local actionlint=actionlint
	if ! command -v actionlint >/dev/null; then
		command -v micromamba >/dev/null || skip "it needs actionlint, or micromamba to install that"
		expect 0 micromamba create -y -p "$PWD/tools" -c conda-forge actionlint
		actionlint=tools/bin/actionlint
	fi
	expect 0 "$actionlint" "$ROOT/examples/ci/github-actions.yml" "$ROOT/examples/clusterfuzzlite/cflite.yml"
	sed 's/runs-on: .*/runs-on: ubuntu-16.04/' "$ROOT/examples/ci/github-actions.yml" >retired.yml
	expect 1 "$actionlint" retired.yml
	has out 'label "ubuntu-16.04" is unknown'
}
