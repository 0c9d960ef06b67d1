#!/usr/bin/python3
"""An unwinder in Python, as a target. It needs drgn: 'apt install python3-drgn'.

    unwindfuzz replay -t 'exec:examples/drgn_unwinder.py {cores}'

Older versions of drgn read a module's unwind tables only if it has debug information, as from libc6-dbg.

It stays running. For each path on standard input, it prints one frame a line, and then "end".
"""
import sys

import drgn


def frames(core_path):
    program = drgn.Program()
    program.set_core_dump(core_path)
    try:
        program.load_default_debug_info()
    except drgn.MissingDebugInfoError:
        pass
    for thread in program.threads():
        for frame in thread.stack_trace():
            try:
                if not frame.is_inline:
                    yield frame.pc
            except LookupError:
                # drgn ends a trace with a frame whose pc it does not know.
                return


for line in sys.stdin:
    for pc in frames(line.rstrip("\n")):
        print(hex(pc))
    print("end", flush=True)
