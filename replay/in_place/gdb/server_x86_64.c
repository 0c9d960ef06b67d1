#include "replay/in_place/gdb/server.h"

#include "base/file.h"
#include "base/text.h"
#include "capture/rr/gdb_regs.h"
#include "capture/rr/remote.h"
#include "core/arch/arch_x86_64.h"
#include "core/view.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum { TRANSFER_MAX_SIZE = 4096, GDB_SIGBUS = 10 };

void uwf_gdb_server_deinit(struct uwf_gdb_server *server)
{
	uwf_fd_close(&server->fd);
	free(server->breakpoints);
	uwf_bytes_deinit(&server->received);
}

unsigned uwf_gdb_signal_of(uint32_t signal)
{
	return signal == SIGBUS ? GDB_SIGBUS : signal;
}

static void send_bytes(struct uwf_gdb_server *server, const void *bytes, size_t size)
{
	if (send(server->fd, bytes, size, MSG_NOSIGNAL) != (ssize_t)size)
		server->wish = UWF_GDB_GONE;
}

static void send_packet(struct uwf_gdb_server *server, const char *payload)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes packet = {0};
	uwf_remote_frame(payload, &packet);
	send_bytes(server, packet.data, packet.size);
}

static bool receive(struct uwf_gdb_server *server)
{
	uint8_t buf[TRANSFER_MAX_SIZE];
	ssize_t got = TEMP_FAILURE_RETRY(read(server->fd, buf, sizeof(buf)));
	if (got > 0)
		uwf_bytes_put(&server->received, buf, (size_t)got);
	else
		server->wish = UWF_GDB_GONE;
	return got > 0;
}

static void put_hex(struct uwf_bytes *reply, const void *bytes, size_t size)
{
	uwf_hex_encode(bytes, size, (char *)uwf_bytes_extend(reply, 2 * size + 1));
	reply->size--;
}

/** The register that gdb knows by @number, or one past the flags. */
static unsigned find_reg(uint64_t number)
{
	unsigned reg = 0;
	while (reg <= UWF_EFLAGS && uwf_gdb_reg_number(&uwf_arch_x86_64, reg) != number)
		reg++;
	return reg;
}

static size_t size_of(unsigned reg)
{
	return reg == UWF_EFLAGS ? 4 : UWF_WORD_SIZE;
}

static bool write_reg(const char *request, struct uwf_regs *regs)
{
	char *rest;
	unsigned reg = find_reg(strtoull(request, &rest, 16));
	uint64_t value = 0;
	// gdb sets orig_rax so with each new pc, and a copy has no call to restart.
	if (reg > UWF_EFLAGS)
		return strcmp(rest, "=ffffffffffffffff") == 0;
	if (*rest != '=' || !uwf_hex_decode(rest + 1, size_of(reg), &value))
		return false;
	regs->value[reg] = value;
	return true;
}

/** "ADDRESS,SIZE". Returns what follows. */
static const char *parse_range(const char *text, struct uwf_range *range)
{
	char *rest;
	range->start = strtoull(text, &rest, 16);
	range->size = strtoull(rest + (*rest == ','), &rest, 16);
	return rest;
}

/** gdb takes a short reply, so this stops at the end of a page. */
static void read_memory(struct uwf_pages *pages, const char *request, struct uwf_bytes *reply)
{
	struct uwf_range range;
	parse_range(request, &range);
	uint8_t buf[UWF_PAGE_SIZE];
	size_t size = uwf_min(range.size, UWF_PAGE_SIZE - range.start % UWF_PAGE_SIZE);
	const struct uwf_layout *layout = pages->snapshot->layout;
	// The copy's code has traps in it.
	bool is_code = uwf_pages_flags(pages, range.start) & UWF_MAP_EXEC &&
		       uwf_layout_backing(layout, uwf_layout_find_mapping(layout, range.start));
	if ((is_code ? uwf_snapshot_read(pages->snapshot, range.start, buf, size)
		     : uwf_pages_read(pages, range.start, buf, size)) == UWF_MEM_PRESENT)
		put_hex(reply, buf, size);
	else
		uwf_bytes_put_text(reply, "E0e");
}

static bool write_memory(struct uwf_pages *pages, const char *request)
{
	struct uwf_range range;
	const char *rest = parse_range(request, &range);
	uint8_t buf[TRANSFER_MAX_SIZE];
	return *rest == ':' && range.size <= sizeof(buf) &&
	       uwf_hex_decode(rest + 1, range.size, buf) &&
	       uwf_pages_write(pages, range.start, buf, range.size, false) == UWF_MEM_PRESENT;
}

static void set_breakpoint(struct uwf_gdb_server *server, const char *request)
{
	uint64_t addr = strtoull(request + strlen("Z0,"), NULL, 16);
	uint64_t *old =
		UWF_FIND(item, server->breakpoints, server->breakpoint_count, *item == addr);
	if (old)
		*old = server->breakpoints[--server->breakpoint_count];
	if (*request == 'Z')
		*UWF_APPEND(server->breakpoints, server->breakpoint_count) = addr;
}

/** An empty reply tells gdb that the request is not supported. */
static void answer(struct uwf_gdb_server *server, const char *request, struct uwf_regs *regs,
		   struct uwf_bytes *reply)
{
	// What gdb fails to read says nothing about the handler.
	struct uwf_gap gap = server->pages->gap;
	if (*request == 'g') {
		for (unsigned number = 0, reg; (reg = find_reg(number)) <= UWF_EFLAGS; number++)
			put_hex(reply, &regs->value[reg], size_of(reg));
	} else if (*request == 'P') {
		uwf_bytes_put_text(reply, write_reg(request + 1, regs) ? "OK" : "E16");
	} else if (*request == 'm') {
		read_memory(server->pages, request + 1, reply);
	} else if (*request == 'M') {
		uwf_bytes_put_text(reply, write_memory(server->pages, request + 1) ? "OK" : "E0e");
	} else if (uwf_text_starts(request, "Z0,") || uwf_text_starts(request, "z0,")) {
		set_breakpoint(server, request);
		uwf_bytes_put_text(reply, "OK");
	} else if (uwf_text_starts(request, "qSupported")) {
		uwf_bytes_printf(reply, "PacketSize=%x;QStartNoAckMode+;swbreak+",
				 TRANSFER_MAX_SIZE);
	} else if (strcmp(request, "QStartNoAckMode") == 0) {
		server->skips_acks = true;
		uwf_bytes_put_text(reply, "OK");
	} else if (*request == 'H' || *request == 'D') {
		uwf_bytes_put_text(reply, "OK");
	}
	server->pages->gap = gap;
}

void uwf_gdb_server_stop(struct uwf_gdb_server *server, unsigned gdb_signal, struct uwf_regs *regs)
{
	bool is_breakpoint = gdb_signal == UWF_GDB_SIGTRAP && server->wish == UWF_GDB_CONTINUE &&
			     uwf_gdb_server_breaks_at(server, regs->value[UWF_RIP]);
	UWF_FORMAT(stop, "T%02x%s", gdb_signal, is_breakpoint ? "swbreak:;" : "");
	if (server->wish != UWF_GDB_CONNECTING)
		send_packet(server, stop);
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes payload = {0};
	while (server->wish != UWF_GDB_GONE) {
		if (!uwf_remote_unframe(&server->received, &payload)) {
			receive(server);
			continue;
		}
		if (!server->skips_acks)
			send_bytes(server, "+", 1);
		const char *request = uwf_bytes_text(&payload);
		if (*request && strchr("cCsS", *request)) {
			server->wish = strchr("sS", *request) ? UWF_GDB_STEP : UWF_GDB_CONTINUE;
			return;
		}
		UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes reply = {0};
		answer(server, request, regs, &reply);
		if (*request != 'k')
			send_packet(server, *request == '?' ? stop : uwf_bytes_text(&reply));
		if (*request == 'k' || *request == 'D')
			server->wish = UWF_GDB_GONE;
	}
}

void uwf_gdb_server_print(struct uwf_gdb_server *server, const char *text)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes packet = {0};
	uwf_bytes_put_u8(&packet, 'O');
	put_hex(&packet, text, strlen(text));
	send_packet(server, uwf_bytes_text(&packet));
}

void uwf_gdb_server_exit(struct uwf_gdb_server *server)
{
	send_packet(server, "W00");
	server->wish = UWF_GDB_GONE;
}

bool uwf_gdb_server_is_interrupted(struct uwf_gdb_server *server)
{
	// The byte for Ctrl-C is all that gdb sends while it waits.
	return poll(&(struct pollfd){server->fd, POLLIN, 0}, 1, 0) > 0 &&
	       (!receive(server) || memchr(server->received.data, '\3', server->received.size));
}

bool uwf_gdb_server_breaks_at(const struct uwf_gdb_server *server, uint64_t pc)
{
	return UWF_FIND(item, server->breakpoints, server->breakpoint_count, *item == pc);
}
