// The project's own files.
#include "base/file.h"
#include "core/handler_entry.h"
#include "core/view.h"
#include "corpus/case_file.h"
#include "corpus/corpus.h"
#include "corpus/digest.h"
#include "corpus/elf/elf.h"
#include "corpus/elf/symbols.h"
#include "corpus/export/flatten.h"
#include "corpus/pack_builder.h"
#include "tests/parsers/parsers.h"

#include <stdlib.h>
#include <string.h>

static void use_case(const struct uwf_case *kase)
{
	struct uwf_snapshot view;
	uwf_view_init(&view, kase->snapshot, &kase->edits, 0xa5);
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes xstate = {0};
	uwf_view_edit_xstate(&view, &xstate);
	uwf_locate_code(&view, uwf_snapshot_pc(&view));
	uwf_snapshot_modules_key(&view);
	uwf_handler_entry_find(&view, &(struct uwf_handler_entry){0});
	UWF_AUTO(uwf_memory_deinit) struct uwf_memory memory = {0};
	uwf_flatten(&view, &memory);
}

// Whatever is accepted must come out the same after it has been saved again.
static void parse_case(struct uwf_reader input)
{
	is_transparent = true;
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = NULL;
	uwf_error_destroy(uwf_case_decode(input, &kase));
	if (!kase)
		return;
	use_case(kase);
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes first = {0};
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes second = {0};
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *again = NULL;
	uwf_case_encode(kase, &first);
	require(uwf_case_decode(uwf_reader_over(first.data, first.size), &again));
	uwf_case_encode(again, &second);
	if (first.size != second.size || memcmp(first.data, second.data, first.size) != 0)
		abort();
}

static struct uwf_case *load_without_ids(const char *path)
{
	struct uwf_case *kase = NULL;
	require(uwf_case_load(path, &kase));
	is_transparent = true;
	struct uwf_layout *layout = kase->snapshot->layout;
	layout->id = (struct uwf_id){0};
	for (size_t i = 0; i < layout->placement_count; i++)
		layout->placements[i].module_id = (struct uwf_id){0};
	return kase;
}

static void seed_case(const char *path, struct uwf_bytes *out)
{
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = load_without_ids(path);
	uwf_handler_entry_put(&(struct uwf_handler_entry){.name = "handler"}, kase->snapshot);
	uwf_case_encode(kase, out);
}

static struct uwf_error *drop_case(void *context, struct uwf_case *kase)
{
	(void)context;
	uwf_case_destroy(kase);
	return NULL;
}

static void parse_pack(struct uwf_reader input)
{
	is_transparent = true;
	UWF_FORMAT(packs, "%s/packs", scratch_folder());
	require(uwf_folder_create(packs));
	scratch_file("packs/0.uwp", input);
	UWF_AUTO(uwf_corpus_closep) struct uwf_corpus *corpus = NULL;
	require(uwf_corpus_open(scratch_folder(), &silent, &corpus));
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *found = NULL;
	uwf_error_destroy(uwf_corpus_find(corpus, "0", &found));
	uwf_error_destroy(uwf_corpus_each(corpus, drop_case, NULL));
}

static void seed_pack(const char *path, struct uwf_bytes *out)
{
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = load_without_ids(path);
	struct uwf_pack_builder builder = {0};
	for (uint64_t event = 0; event < 2; event++)
		uwf_pack_builder_add(
			&builder, kase->snapshot,
			&(struct uwf_origin){.source = "rr", .name = "a", .event = event});
	uwf_pack_builder_finish(&builder, out);
}

static void parse_elf(struct uwf_reader input)
{
	int fd = memory_file(input);
	free(uwf_elf_read_build_id(fd));
	UWF_AUTO(uwf_module_unrefp) struct uwf_module *module = NULL;
	uwf_error_destroy(uwf_module_read(fd, &module));
	if (!module)
		return;
	struct uwf_elf_facts facts;
	uwf_elf_facts_init(&facts, module);
	uwf_module_find_symbol(module, facts.span.start + facts.span.size / 2);
	uwf_elf_facts_deinit(&facts);
}

const struct parser stored_parsers[] = {
	{"case", parse_case, seed_case, true},
	{"pack", parse_pack, seed_pack, true},
	{"elf", parse_elf, NULL, true},
	{0},
};
