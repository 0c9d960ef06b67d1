#include "replay/in_place/copies.h"

#include "process/ptrace/traced_sandbox.h"
#include "replay/in_place/source/walkers.h"

#include <fcntl.h>
#include <stdlib.h>

void uwf_copies_deinit(struct uwf_copies *copies)
{
	while (copies->fork_count)
		uwf_copy_destroy(copies->forks[--copies->fork_count]);
	free(copies->forks);
	uwf_copy_destroy(copies->diversion);
	uwf_copy_destroy(copies->rebuilt);
	uwf_rr_source_destroy(copies->rr);
	uwf_unsafe_functions_deinit(&copies->unsafe_functions);
}

static struct uwf_error *create(struct uwf_copies *copies, struct uwf_sandbox *sandbox,
				bool on_demand, struct uwf_snapshot *snapshot,
				struct uwf_copy **copy_out)
{
	UWF_TRY(uwf_copy_create(sandbox, on_demand, snapshot, copies->spec->allowed_calls,
				&copies->unsafe_functions, copy_out));
	// A minimized case may have lost the symbol, and then still has the address.
	if (!copies->spec->frames)
		return NULL;
	struct uwf_walkers named = uwf_walkers_find(snapshot->layout, copies->spec->frames);
	if (named.items[0].kind)
		(*copy_out)->walkers = named;
	return NULL;
}

/** An empty process that takes each page from @source, which it takes. */
static struct uwf_error *create_over(struct uwf_copies *copies, struct uwf_sandbox *source,
				     struct uwf_snapshot *snapshot, struct uwf_copy **copy_out)
{
	UWF_AUTO(uwf_sandbox_destroyp) struct uwf_sandbox *owned = source;
	struct uwf_sandbox *sandbox = NULL;
	UWF_TRY(uwf_traced_create_empty(uwf_stubs_place(snapshot->layout), &sandbox));
	UWF_TRY(create(copies, sandbox, true, snapshot, copy_out));
	(*copy_out)->sealed = UWF_TAKE(owned);
	uwf_pages_fetch_from(&(*copy_out)->pages, source);
	return NULL;
}

struct uwf_error *uwf_copies_add_fork(struct uwf_copies *copies, struct uwf_snapshot *snapshot,
				      struct uwf_sandbox *sandbox)
{
	struct uwf_copy *copy = NULL;
	UWF_TRY(sandbox->resume ? create(copies, sandbox, false, snapshot, &copy)
				: create_over(copies, sandbox, snapshot, &copy));
	*UWF_APPEND(copies->forks, copies->fork_count) = copy;
	return NULL;
}

struct uwf_error *uwf_copies_share(struct uwf_copies *copies, const struct uwf_copies *parent)
{
	UWF_EACH(fork, parent->forks, parent->fork_count) {
		const struct uwf_sandbox *whole =
			(*fork)->sealed ? (*fork)->sealed : (*fork)->sandbox;
		int fd = fcntl(whole->memory_fd, F_DUPFD_CLOEXEC, 0);
		if (fd < 0)
			return uwf_error_hint(
				uwf_error_from_errno("cannot share the program's copies"),
				"Raise 'ulimit -n', or give --max a smaller number.");
		UWF_TRY(uwf_copies_add_fork(copies, (*fork)->snapshot,
					    uwf_sandbox_create_readable(fd)));
	}
	if (!parent->rr)
		return NULL;
	UWF_TRY(uwf_rr_source_create(parent->rr->trace.path, copies->spec->observer, &copies->rr));
	copies->rr->follows_caller = true;
	return NULL;
}

static bool is_of(const struct uwf_copy *copy, const struct uwf_handler_entry *entry)
{
	return copy && copy->entry.run == entry->run && copy->entry.event == entry->event;
}

struct uwf_copy *uwf_copies_find_fork(const struct uwf_copies *copies,
				      const struct uwf_handler_entry *entry)
{
	for (size_t i = 0; i < copies->fork_count; i++)
		if (is_of(copies->forks[i], entry))
			return copies->forks[i];
	return NULL;
}

struct uwf_error *uwf_copies_open_trace(struct uwf_copies *copies,
					const struct uwf_handler_entry *entry)
{
	const struct uwf_target_spec *spec = copies->spec;
	if (copies->rr && copies->rr->trace.run == entry->run)
		return NULL;
	uwf_copy_destroy(UWF_TAKE(copies->diversion));
	uwf_rr_source_destroy(UWF_TAKE(copies->rr));
	return uwf_rr_source_create(spec->trace_path ? spec->trace_path : entry->trace_path,
				    spec->observer, &copies->rr);
}

static bool has_layout(const struct uwf_copy *copy, const struct uwf_snapshot *snapshot)
{
	return copy && uwf_id_compare(copy->snapshot->layout, snapshot->layout) == 0;
}

struct uwf_error *uwf_copies_rebuild(struct uwf_copies *copies, struct uwf_snapshot *snapshot,
				     bool fresh, struct uwf_copy **copy_out)
{
	if (fresh || !has_layout(copies->rebuilt, snapshot)) {
		struct uwf_sandbox *sandbox = NULL;
		uwf_copy_destroy(UWF_TAKE(copies->rebuilt));
		UWF_TRY(uwf_traced_create_empty(uwf_stubs_place(snapshot->layout), &sandbox));
		UWF_TRY(create(copies, sandbox, true, snapshot, &copies->rebuilt));
	}
	uwf_copy_rebind(*copy_out = copies->rebuilt, snapshot);
	return NULL;
}

struct uwf_error *uwf_copies_get(struct uwf_copies *copies, struct uwf_snapshot *snapshot,
				 const struct uwf_handler_entry *entry, bool fresh,
				 struct uwf_copy **copy_out)
{
	struct uwf_copy *fork = uwf_copies_find_fork(copies, entry);
	if (fork) {
		*copy_out = fork;
		return NULL;
	}
	if (!*entry->trace_path)
		return uwf_copies_rebuild(copies, snapshot, fresh, copy_out);
	if (fresh || !is_of(copies->diversion, entry) || !has_layout(copies->diversion, snapshot)) {
		struct uwf_sandbox *sandbox = NULL;
		uwf_copy_destroy(UWF_TAKE(copies->diversion));
		UWF_TRY(uwf_copies_open_trace(copies, entry));
		UWF_TRY(uwf_rr_source_divert(copies->rr, entry, uwf_stubs_place(snapshot->layout),
					     &sandbox));
		UWF_TRY(create(copies, sandbox, false, snapshot, &copies->diversion));
	}
	uwf_copy_rebind(*copy_out = copies->diversion, snapshot);
	return NULL;
}
