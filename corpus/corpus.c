#include "corpus/corpus.h"

#include "base/text.h"
#include "corpus/pack.h"
#include "corpus/store.h"

#include <stdlib.h>
#include <string.h>

struct uwf_corpus {
	char *path;
	const struct uwf_observer *observer;
	struct uwf_pack *packs;
	size_t pack_count;
	/** The paths of the other packs. Finding one id needs few of them. */
	struct uwf_strings unread;
	struct uwf_id_set modules, unusable_modules;

	bool counted;
	size_t snapshot_count;
	/** The ids that more than one pack lists. */
	struct uwf_id_set repeated;
};

static int compare_packs(const void *left, const void *right)
{
	const struct uwf_pack *first = left, *second = right;
	const struct uwf_origin *origins[] = {first->first_origin.items,
					      second->first_origin.items};
	int order = strcmp(origins[0]->name, origins[1]->name);
	if (!order)
		order = uwf_origin_compare(origins[0], origins[1]);
	return order ? order : strcmp(first->path, second->path);
}

/** Reads the indexes that may list an id from @lowest to @highest, or with NULL all of them. */
static void read_packs(struct uwf_corpus *corpus, const struct uwf_id *lowest,
		       const struct uwf_id *highest)
{
	size_t count_before = corpus->pack_count, unread_count = 0;
	for (size_t i = 0; i < corpus->unread.count; i++) {
		UWF_AUTO(uwf_freep) char *path = corpus->unread.items[i];
		if (lowest && uwf_pack_seems_to_lack(path, lowest, highest)) {
			corpus->unread.items[unread_count++] = UWF_TAKE(path);
			continue;
		}
		struct uwf_error *err = uwf_pack_init(&corpus->packs[corpus->pack_count], path);
		if (err)
			corpus->observer->problem(err);
		else
			corpus->pack_count++;
	}
	corpus->unread.count = unread_count;
	if (corpus->pack_count > count_before)
		UWF_SORT(corpus->packs, corpus->pack_count, compare_packs);
}

struct uwf_error *uwf_corpus_open(const char *path, const struct uwf_observer *observer,
				  struct uwf_corpus **corpus_out)
{
	UWF_AUTO(uwf_corpus_closep) struct uwf_corpus *corpus = uwf_alloc(1, sizeof(*corpus));
	UWF_TRY(uwf_store_list_packs(path, &corpus->unread));
	corpus->path = uwf_alloc_string(path);
	corpus->observer = observer;
	corpus->packs = uwf_alloc(corpus->unread.count, sizeof(*corpus->packs));
	*corpus_out = UWF_TAKE(corpus);
	return NULL;
}

void uwf_corpus_close(struct uwf_corpus *corpus)
{
	if (!corpus)
		return;
	UWF_EACH(pack, corpus->packs, corpus->pack_count)
		uwf_pack_deinit(pack);
	uwf_strings_deinit(&corpus->unread);
	uwf_module_set_deinit(&corpus->modules);
	uwf_id_set_clear(&corpus->unusable_modules, free);
	uwf_id_set_clear(&corpus->repeated, free);
	free(corpus->packs);
	free(corpus->path);
	free(corpus);
}

const struct uwf_pack *uwf_corpus_pack_at(const struct uwf_corpus *corpus, size_t index)
{
	return index < corpus->pack_count ? &corpus->packs[index] : NULL;
}

size_t uwf_corpus_count(struct uwf_corpus *corpus)
{
	if (corpus->counted)
		return corpus->snapshot_count;
	read_packs(corpus, NULL, NULL);
	UWF_AUTO(uwf_freep) struct uwf_id *ids = NULL;
	size_t id_count = 0;
	UWF_EACH(pack, corpus->packs, corpus->pack_count)
		for (size_t entry = 0; entry < pack->entry_count; entry++)
			*UWF_APPEND(ids, id_count) = *uwf_pack_entry_id(pack, entry);
	UWF_SORT(ids, id_count, uwf_id_compare);
	for (size_t i = 0; i < id_count; i++) {
		if (i && uwf_id_compare(&ids[i - 1], &ids[i]) == 0)
			uwf_id_set_note(&corpus->repeated, &ids[i]);
		else
			corpus->snapshot_count++;
	}
	corpus->counted = true;
	return corpus->snapshot_count;
}

static bool find_entry(const struct uwf_pack *pack, const struct uwf_id *id, size_t *entry_out)
{
	*entry_out = uwf_pack_search(pack, id);
	return *entry_out < pack->entry_count &&
	       uwf_id_compare(uwf_pack_entry_id(pack, *entry_out), id) == 0;
}

static void report_damage(const struct uwf_corpus *corpus, struct uwf_pack *pack,
			  struct uwf_error *err)
{
	pack->damaged = true;
	corpus->observer->problem(err);
}

static void add_origins(const struct uwf_corpus *corpus, struct uwf_pack *pack, uint32_t position,
			struct uwf_case *kase)
{
	struct uwf_error *err = uwf_pack_origins(pack, position, &kase->origins);
	if (err)
		report_damage(corpus, pack, err);
}

static void add_all_origins(struct uwf_corpus *corpus, struct uwf_case *kase)
{
	for (size_t i = 0, entry; i < corpus->pack_count; i++) {
		struct uwf_pack *pack = &corpus->packs[i];
		if (find_entry(pack, &kase->snapshot->id, &entry))
			add_origins(corpus, pack, uwf_pack_entry_position(pack, entry), kase);
	}
	uwf_origins_tidy(&kase->origins);
}

/** The id that is @prefix and then nothing but @digit. */
static bool pad(const char *prefix, char digit, struct uwf_id *id_out)
{
	char text[2 * UWF_ID_SIZE];
	size_t length = strlen(prefix);
	memset(text, digit, sizeof(text));
	memcpy(text, prefix, uwf_min(length, sizeof(text)));
	return length && length <= sizeof(text) && uwf_hex_decode(text, UWF_ID_SIZE, id_out->bytes);
}

static struct uwf_error *complete_id(struct uwf_corpus *corpus, const char *prefix,
				     struct uwf_id *id_out)
{
	struct uwf_id lowest, highest;
	bool is_hex = pad(prefix, '0', &lowest) && pad(prefix, 'f', &highest);
	if (is_hex)
		read_packs(corpus, &lowest, &highest);
	const struct uwf_id *match = NULL;
	for (size_t i = 0; is_hex && i < corpus->pack_count; i++) {
		const struct uwf_pack *pack = &corpus->packs[i];
		for (size_t entry = uwf_pack_search(pack, &lowest); entry < pack->entry_count;
		     entry++) {
			const struct uwf_id *id = uwf_pack_entry_id(pack, entry);
			if (uwf_id_compare(id, &highest) > 0)
				break;
			if (match && uwf_id_compare(match, id))
				return uwf_error_hint(
					uwf_error_create("more than one id in %s starts with '%s'",
							 corpus->path, prefix),
					"Give more digits.");
			match = id;
		}
	}
	if (match) {
		*id_out = *match;
		return NULL;
	}
	// Read every index, so that a damaged one that may hold the id is reported.
	read_packs(corpus, NULL, NULL);
	return uwf_error_hint(
		uwf_error_create("no id in %s starts with '%s'", corpus->path, prefix),
		"'unwindfuzz ls' lists the ids, and -c DIR names the corpus.");
}

struct uwf_error *uwf_corpus_find(struct uwf_corpus *corpus, const char *prefix,
				  struct uwf_case **case_out)
{
	struct uwf_id id;
	UWF_TRY(complete_id(corpus, prefix, &id));
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = NULL;
	UWF_AUTO(uwf_error_destroyp) struct uwf_error *err = NULL;
	for (size_t i = 0, entry; i < corpus->pack_count && !snapshot; i++)
		if (find_entry(&corpus->packs[i], &id, &entry))
			err = uwf_error_first(
				err, uwf_pack_read_entry(&corpus->packs[i], entry, &snapshot));
	if (!snapshot)
		return UWF_TAKE(err);
	if (err)
		corpus->observer->problem(UWF_TAKE(err));
	*case_out = uwf_case_create(snapshot);
	add_all_origins(corpus, *case_out);
	return NULL;
}

struct walk {
	uwf_case_visitor *visit;
	void *context;
	/** Those of the repeated ids that have had their visit. */
	struct uwf_id_set visited;
};

static struct uwf_error *walk_block(struct uwf_corpus *corpus, struct walk *walk,
				    struct uwf_pack *pack, size_t block)
{
	UWF_AUTO(uwf_snapshots_deinit) struct uwf_snapshots snapshots = {0};
	struct uwf_error *err = uwf_pack_read_block(pack, block, &snapshots);
	if (err)
		report_damage(corpus, pack, err);
	for (uint32_t i = 0; i < snapshots.count && !corpus->observer->interrupted(); i++) {
		const struct uwf_id *id = &snapshots.items[i]->id;
		bool repeated = uwf_id_set_find(&corpus->repeated, id);
		if (repeated && !uwf_id_set_note(&walk->visited, id))
			continue;
		struct uwf_case *kase = uwf_case_create(snapshots.items[i]);
		if (repeated)
			add_all_origins(corpus, kase);
		else
			add_origins(corpus, pack, pack->blocks[block].first_position + i, kase);
		uwf_origins_tidy(&kase->origins);
		UWF_TRY(walk->visit(walk->context, kase));
	}
	return NULL;
}

struct uwf_error *uwf_corpus_each(struct uwf_corpus *corpus, uwf_case_visitor *visit, void *context)
{
	uwf_corpus_count(corpus);
	struct walk walk = {.visit = visit, .context = context};
	struct uwf_error *err = NULL;
	for (size_t i = 0; i < corpus->pack_count && !err && !corpus->observer->interrupted();
	     i++) {
		for (size_t block = 1; block < corpus->packs[i].block_count && !err; block++)
			err = walk_block(corpus, &walk, &corpus->packs[i], block);
		uwf_pack_forget_origins(&corpus->packs[i]);
	}
	uwf_id_set_clear(&walk.visited, free);
	return err;
}

bool uwf_corpus_load_modules(struct uwf_corpus *corpus, struct uwf_case *kase)
{
	struct uwf_layout *layout = kase->snapshot->layout;
	UWF_EACH(placement, layout->placements, layout->placement_count) {
		const struct uwf_id *id = &placement->module_id;
		if (placement->module || uwf_id_set_find(&corpus->modules, id) ||
		    uwf_id_set_find(&corpus->unusable_modules, id))
			continue;
		struct uwf_module *module;
		struct uwf_error *err = uwf_store_get_module(corpus->path, id, &module);
		if (!err) {
			uwf_id_set_add(&corpus->modules, module);
			continue;
		}
		uwf_id_set_note(&corpus->unusable_modules, id);
		corpus->observer->problem(
			uwf_error_wrap(err, "leaving out the cases that need %s", placement->path));
	}
	return uwf_layout_link(layout, &corpus->modules);
}
