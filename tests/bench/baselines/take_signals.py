# For gdb: takes the registers and the stack at each of the first $wanted SIGUSR1s, and the mappings
# once. That is less than a snapshot holds, which also has siginfo, vector state and modules.
import pickle

import gdb

gdb.execute("handle SIGUSR1 stop")
gdb.execute("continue" if gdb.selected_inferior().pid else "run", to_string=True)
inferior = gdb.selected_inferior()
architecture = gdb.selected_frame().architecture()
registers = list(architecture.registers("general"))
stack_end = int(gdb.parse_and_eval("*(unsigned long *)&__libc_stack_end"))
count = 0
with open("taken", "wb") as out:
    pickle.dump(gdb.execute("info proc mappings", to_string=True), out)
    while inferior.pid:
        frame = gdb.newest_frame()
        sp = int(frame.read_register("sp")) - 128
        values = [int(frame.read_register(register)) for register in registers]
        pickle.dump((values, bytes(inferior.read_memory(sp, stack_end - sp))), out)
        count += 1
        if count == int(gdb.convenience_variable("wanted")):
            break
        gdb.execute("continue", to_string=True)
print("taken", count)
