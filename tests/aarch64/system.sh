# shellcheck shell=bash
# `make test-aarch64-system`: boots Debian's arm64 kernel under qemu-system-aarch64, and runs the
# project there as on an ARM host. What that machine recorded is then replayed on this one.
# shellcheck source=tests/aarch64.sh
. "$ROOT/tests/aarch64.sh"
# shellcheck source=tests/sweeps.sh
. "$ROOT/tests/sweeps.sh"

# Copies into root/lib what the files there need.
add_libraries() {
	local name before=-1
	while [ "$before" != "$(find root/lib | wc -l)" ]; do
		before=$(find root/lib | wc -l)
		for name in $(grep -rlaZP '\A\x7fELF' root | xargs -0 readelf -d | sed -n 's/.*NEEDED.*\[\(.*\)\]/\1/p' | sort -u); do
			[ -e "root/lib/$name" ] || cp "$(find "$SYSROOT"/{,usr/}lib/aarch64-linux-gnu -name "$name" | head -n 1)" root/lib
		done
	done
}

# boot SCRIPT: leaves in `from-arm` what the script has put in /out.
boot() {
	compgen -G "$SYSROOT/boot/vmlinuz-*" >/dev/null ||
		"$ROOT/scripts/aarch64-sysroot" "$SYSROOT" busybox-static linux-image-cloud-arm64 linux-perf >fetched
	mkdir -p root/{bin,lib,proc,sys,dev,tmp,out} from-arm
	cp -r "$ARM_BUILD"/{bin,lib} root
	cp "$SYSROOT"/{bin/busybox,usr/bin/perf} "$GUESTS"/{witness{,-signed},swept} root/bin
	add_libraries
	cp "$1" root/script
	cat >root/init <<-'EOF'
		#!/bin/busybox sh
		/bin/busybox --install -s /bin
		mount -t proc proc /proc; mount -t sysfs sys /sys; mount -t devtmpfs dev /dev
		cd /out; sh /script
		echo BEGIN; tar -cz . | base64; echo END
		poweroff -f
	EOF
	chmod +x root/init
	(cd root && find . | cpio --quiet -o -H newc) >initrd
	# With counters, perf asks cpu-clock for a register of SVE that only they can give.
	qemu-system-aarch64 -M virt -cpu max,pauth-impdef=on,pmu=off -m 2G -nic none -display none -no-reboot -serial file:console \
		-kernel "$(find "$SYSROOT/boot" -name 'vmlinuz-*' | head -n 1)" -initrd initrd -append 'console=ttyAMA0 quiet panic=-1'
	tr -d '\r' <console | sed '1,/^BEGIN$/d; /^END$/,$d' | base64 -d | tar -xz -C from-arm || fail "$(head -c 3000 console)"
}

test_the_project_works_on_an_aarch64_kernel() {
	build_for_aarch64
	boot "$ROOT/tests/aarch64/on-arm"
	cd from-arm || return
	is_empty <failed
	local target source
	for target in libgcc libunwind llvm-libunwind libdw; do
		jq -r '[.frames[].pc] | join(" ")' "burst-$target" | sort | same - <(cut -d ' ' -f 3- burst-seen | sort -u)
	done
	cp handled-libgcc out
	holds 'length > 10 and all(.verdict == "ok")'
	cp stepped-libgcc out
	holds 'length > 20 and all(.verdict == "ok")'
	cp stepped-shown out
	holds 'all(.true_frames | length > 1)'
	cp sampled-libgcc out
	holds 'length > 0 and all(.verdict == "ok")'
	cp fuzzed out
	holds 'any(.signature // "" | startswith("libgcc:crash")) and (.[-1] | .execs == 500 and .incomplete < 100)'
	has tikv 'SIGSEGV at address 0x97700'
	equal "$(grep -c '^ok' vectors)" 3
	for source in swept-alone swept-libgcc; do
		equal "$(head -n 1 "$source")" 1001
		tail -n +2 "$source" >out
		names_range "$GUESTS/swept" undeclared_frame
		holds '.[-1] | .unconfirmed == 0 and (.modules[] | select(.module == "swept").causes) == 1'
		holds 'all(.cause.blame != "no-tables")'
	done
	holds '.[0].verdicts.libgcc != null and .[-1].verdicts.ok > 30'
	expect 1 unwindfuzz replay --json swept-found
	names_range "$GUESTS/swept" undeclared_frame

	# The same snapshots, with a real kernel's addresses and signatures, under qemu-user.
	has seen ' 0xaaaa.* 0xffff'
	frames_match_witness libgcc seen
	for source in core perf.data; do
		expect 0 unwindfuzz import -c "corpus-$source" --sysroot ../root "$source"
		unwindfuzz replay -c "corpus-$source" -t libgcc -t libdw --json >out || [ $? = 2 ]
		holds 'any(.frames[-1].symbol == "_start") and all(.verdict == "ok" or .verdict == "incomplete")'
	done
}
