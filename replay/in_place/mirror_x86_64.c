#include "replay/in_place/mirror.h"

#include "base/text.h"
#include "core/arch/arch_x86_64.h"
#include "core/view.h"
#include "replay/in_place/copies.h"
#include "replay/in_place/copy/execute.h"
#include "replay/in_place/source/handler_case.h"

#include <stdlib.h>
#include <sys/syscall.h>

// Each page that is held costs a read at every run, so one that has been idle for long is dropped.
enum { LIFETIME_RUN_COUNT = 1024 };

/** A page of no module that the copy holds, as it is there. */
struct mirrored_page {
	uint64_t addr;
	uint32_t flags;
	bool is_known;
	uint8_t bytes[UWF_PAGE_SIZE];
};

struct uwf_mirror {
	struct uwf_copies copies;
	const struct uwf_process *process;
	struct mirrored_page **pages;
	size_t page_count;
	uint64_t run_count, modules_key;
	/** What was last looked up, for a handler and a set of modules. */
	struct uwf_handler_entry known;
	uint64_t errno_distance;
};

struct uwf_error *uwf_mirror_create(const struct uwf_target_spec *spec,
				    struct uwf_mirror **mirror_out)
{
	*mirror_out = uwf_alloc(1, sizeof(**mirror_out));
	(*mirror_out)->copies.spec = spec;
	return NULL;
}

static void forget_pages(struct uwf_mirror *mirror)
{
	while (mirror->page_count)
		free(mirror->pages[--mirror->page_count]);
}

void uwf_mirror_destroy(struct uwf_mirror *mirror)
{
	if (!mirror)
		return;
	uwf_copies_deinit(&mirror->copies);
	forget_pages(mirror);
	free(mirror->pages);
	free(mirror);
}

static bool is_fixed(const struct uwf_layout *layout, uint64_t addr)
{
	const struct uwf_mapping *mapping = uwf_layout_find_mapping(layout, addr);
	return uwf_layout_backing(layout, mapping) ||
	       (mapping && uwf_text_starts(mapping->name, "[vvar"));
}

/** Notes the pages that the last run has fetched. */
static void adopt_pages(struct uwf_mirror *mirror, struct uwf_pages *pages)
{
	UWF_EACH(addr, pages->resident, pages->resident_count) {
		if (UWF_FIND(item, mirror->pages, mirror->page_count, (*item)->addr == *addr) ||
		    is_fixed(pages->snapshot->layout, *addr))
			continue;
		struct mirrored_page *page = uwf_alloc(1, sizeof(*page));
		page->addr = *addr;
		page->flags = uwf_pages_flags(pages, *addr);
		*UWF_APPEND(mirror->pages, mirror->page_count) = page;
	}
	uwf_memory_deinit(&pages->fetched);
	pages->fetched = (struct uwf_memory){0};
}

static void drop_pages(struct uwf_mirror *mirror, struct uwf_pages *pages)
{
	uwf_memory_deinit(&pages->fetched);
	pages->fetched = (struct uwf_memory){0};
	uwf_pages_cool(pages);
	forget_pages(mirror);
}

/** Returns false if the program no longer has it as it was mapped. */
static bool refresh_page(struct uwf_mirror *mirror, struct uwf_pages *pages,
			 struct mirrored_page *page)
{
	const struct uwf_process *process = mirror->process;
	struct uwf_hot_page **hot =
		UWF_FIND(item, pages->hot, pages->hot_count, (*item)->addr == page->addr);
	uint8_t now[UWF_PAGE_SIZE];
	if (uwf_pages_flags(pages, page->addr) != page->flags)
		return false;
	// The stack has yet to grow that far, and reading there could make it grow.
	if (!uwf_layout_find_mapping(pages->snapshot->layout, page->addr))
		return true;
	if (process->read(process->context, page->addr, now, sizeof(now)) != sizeof(now))
		return false;
	if (hot) {
		memcpy((*hot)->original, now, sizeof(now));
		(*hot)->is_prepared = true;
	} else if (!page->is_known || memcmp(page->bytes, now, sizeof(now)) != 0) {
		uwf_sandbox_write(pages->sandbox, page->addr, memcpy(page->bytes, now, sizeof(now)),
				  sizeof(now));
	}
	page->is_known = !hot;
	return true;
}

static struct uwf_error *prepare(struct uwf_mirror *mirror, struct uwf_snapshot *snapshot,
				 uint64_t modules_key)
{
	struct uwf_copy *copy = mirror->copies.rebuilt;
	if (!copy || modules_key != mirror->modules_key ||
	    copy->sandbox->stubs_addr != uwf_stubs_place(snapshot->layout)) {
		forget_pages(mirror);
		mirror->modules_key = modules_key;
		UWF_TRY(uwf_copies_rebuild(&mirror->copies, snapshot, true, &copy));
	}
	uwf_copy_rebind(copy, snapshot);
	copy->pages.source = *mirror->process;
	bool is_usable = ++mirror->run_count % LIFETIME_RUN_COUNT;
	for (size_t i = 0; is_usable && i < mirror->page_count; i++)
		is_usable = refresh_page(mirror, &copy->pages, mirror->pages[i]);
	if (!is_usable)
		drop_pages(mirror, &copy->pages);
	return NULL;
}

static void look_up(struct uwf_mirror *mirror, const struct uwf_snapshot *snapshot,
		    uint64_t modules_key, struct uwf_handler_entry *entry)
{
	struct uwf_handler_entry *known = &mirror->known;
	uint64_t thread_pointer = snapshot->regs.value[UWF_FS_BASE];
	if (known->handler_addr != entry->handler_addr || modules_key != mirror->modules_key) {
		known->handler_addr = entry->handler_addr;
		uwf_handler_entry_look_up(known, snapshot, mirror->process,
					  mirror->copies.spec->frames);
		mirror->errno_distance = known->errno_addr - thread_pointer;
	}
	memcpy(entry->name, known->name, sizeof(entry->name));
	entry->walkers = known->walkers;
	entry->errno_addr = known->errno_addr ? thread_pointer + mirror->errno_distance : 0;
}

struct uwf_error *uwf_mirror_run(struct uwf_mirror *mirror, const struct uwf_process *process,
				 struct uwf_snapshot *snapshot, struct uwf_handler_entry *entry,
				 struct uwf_result *result_out)
{
	uint64_t modules_key = uwf_snapshot_modules_key(snapshot);
	mirror->process = process;
	look_up(mirror, snapshot, modules_key, entry);
	uwf_handler_entry_put(entry, snapshot);
	UWF_TRY(prepare(mirror, snapshot, modules_key));
	struct uwf_copy *copy = mirror->copies.rebuilt;
	UWF_AUTO(uwf_attempt_deinit) struct uwf_attempt attempt = {0};
	size_t resident_count = copy->pages.resident_count;
	UWF_TRY(uwf_copy_run(copy, &(struct uwf_edits){0}, mirror->copies.spec, UWF_CARE_QUICK, 0,
			     &attempt));
	if (copy->pages.resident_count != resident_count || copy->pages.fetched.count)
		adopt_pages(mirror, &copy->pages);
	*result_out = uwf_result_take(&attempt.result);
	return NULL;
}

struct uwf_error *uwf_mirror_does_work(struct uwf_mirror *mirror, const struct uwf_result *result,
				       bool *works_out)
{
	enum { CONTEXT_ARGUMENT = 2, IDLE_STACK_MAX_SIZE = 256 };
	UWF_AUTO(uwf_attempt_deinit) struct uwf_attempt attempt = {0};
	struct uwf_edits spoilt = {
		1, {uwf_edit_other(UWF_EDIT_ARGUMENT, CONTEXT_ARGUMENT, 1, UWF_CLASS_CHAINED)}};
	UWF_TRY(uwf_copy_run(mirror->copies.rebuilt, &spoilt, mirror->copies.spec, UWF_CARE_QUICK,
			     0, &attempt));
	adopt_pages(mirror, &mirror->copies.rebuilt->pages);
	*works_out = attempt.result.verdict != UWF_VERDICT_OK ||
		     result->stack_peak_size > IDLE_STACK_MAX_SIZE;
	return NULL;
}

struct uwf_error *uwf_mirror_complete(struct uwf_mirror *mirror, struct uwf_snapshot *snapshot)
{
	struct uwf_copy *copy = mirror->copies.rebuilt;
	UWF_AUTO(uwf_attempt_deinit) struct uwf_attempt attempt = {0};
	drop_pages(mirror, &copy->pages);
	UWF_TRY(uwf_copy_run(copy, &(struct uwf_edits){0}, mirror->copies.spec, UWF_CARE_EXACT, 0,
			     &attempt));
	uwf_memory_add_except(&snapshot->memory, &copy->pages.fetched, (struct uwf_range){0});
	adopt_pages(mirror, &copy->pages);
	return NULL;
}
