# shellcheck shell=bash
# Today's unwinders and runtimes are not accused of what they do by design.
# shellcheck source=tests/in_place.sh
. "$ROOT/tests/in_place.sh"

test_a_current_libgcc_passes() {
	command -v micromamba >/dev/null || skip "micromamba is not installed"
	expect 0 micromamba create -y -p "$PWD/current" -c conda-forge 'libgcc>=15'
	expect 0 unwindfuzz record --step outer -- "$PROGRAMS/handwritten"
	options=(-t libgcc --library current/lib/libgcc_s.so.1 --json)
	expect 0 unwindfuzz replay "${options[@]}"
	holds 'all(.verdict == "ok") and any(.judged)'
	# This build finds tables with dl_iterate_phdr(), which is a finding only under its lock.
	expect 0 unwindfuzz edit "$(jq -rs '.[0].id' out)" --set loader_lock=1 -o locked.uwf
	expect 1 unwindfuzz replay "${options[@]}" locked.uwf
	holds '.[0].signature | startswith("libgcc:unsafe:dl_iterate_phdr:")'
}

# The package cannot be installed beside the libunwind-14 that the bundled target is built with.
test_llvm_19_has_one_unsafe_call() {
	expect 0 apt-get download libunwind-19
	dpkg -x libunwind-19_*.deb current
	expect 0 unwindfuzz record --step right -- "$PROGRAMS/handwritten"
	expect 1 unwindfuzz replay -t llvm-libunwind --library current/usr/lib/llvm-19/lib/libunwind.so.1 --json
	holds 'map(select(.verdict == "unsafe").signature | split(":")[2]) == ["getenv"]'
	holds 'any(.verdict == "ok" and .judged and .unsafe_call == "getenv")'
}

test_go_preempts_without_a_clobber() {
	need_x86_64
	cat >spin.go <<-'END'
		package main

		import "runtime"

		var count int

		func main() {
			go func() {
				for {
					count++
				}
			}()
			for i := 0; i < 300; i++ {
				runtime.GC()
			}
		}
	END
	GOCACHE=$PWD/cache GOPATH=$PWD/path CGO_ENABLED=0 go build -o spin spin.go
	unwindfuzz fuzz --live --signal URG --max 16 --runs 2000 --seed 1 -o found --json -- ./spin >out 2>err || [ $? = 1 ]
	holds '.[-1].verdicts | .ok > 100 and .clobber == 0'
	# The main thread's own data lies among the runtime's, which no plausible edit may change.
	lacks out 'edited bytes of a module'
}
