#include "minimize/prune.h"

#include "corpus/pack_check.h"
#include "corpus/store.h"
#include "corpus/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

struct uwf_error *uwf_prune_lock(const char *corpus_path, int *fd_out)
{
	int fd = open(corpus_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0) {
		*fd_out = fd;
		return NULL;
	}
	struct uwf_error *err =
		errno == EWOULDBLOCK
			? uwf_error_create("%s is being pruned already", corpus_path)
			: uwf_error_from_errno("cannot lock the corpus %s", corpus_path);
	uwf_fd_close(&fd);
	return uwf_error_hint(err,
			      "Check the path given with -c, or write a pruned copy with -o DIR.");
}

struct copying {
	struct uwf_corpus *corpus;
	const struct uwf_selection *selection;
	const struct uwf_observer *observer;
	bool with_modules;
	struct uwf_writer writer;
	size_t count;
};

static void copying_deinit(struct copying *copying)
{
	uwf_writer_deinit(&copying->writer);
}

static struct uwf_error *copy_if_kept(void *context, struct uwf_case *given)
{
	struct copying *copying = context;
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = given;
	if (!uwf_selection_keeps(copying->selection, &kase->snapshot->id))
		return NULL;
	if (copying->with_modules)
		uwf_corpus_load_modules(copying->corpus, kase);
	copying->count++;
	return uwf_writer_add(&copying->writer, kase);
}

static struct uwf_error *copy_kept(struct copying *copying)
{
	UWF_TRY(uwf_corpus_each(copying->corpus, copy_if_kept, copying));
	if (copying->observer->interrupted() || copying->count != copying->selection->kept_count)
		return uwf_error_hint(
			uwf_error_create(copying->observer->interrupted()
						 ? "interrupted"
						 : "the corpus changed while it was read"),
			"No case was removed. Run it again.");
	return uwf_writer_flush(&copying->writer);
}

struct uwf_error *uwf_prune_copy(struct uwf_corpus *corpus, const struct uwf_selection *selection,
				 const char *output_path, const struct uwf_observer *observer)
{
	UWF_AUTO(copying_deinit)
	struct copying copying = {corpus, selection, observer, .with_modules = true,
				  .writer.corpus_path = output_path};
	return copy_kept(&copying);
}

static struct uwf_error *remove_pack(const struct uwf_pack *pack,
				     const struct uwf_id_set *new_packs)
{
	// After a run that was cut short, a new pack may be one of the old ones over again.
	struct uwf_id id;
	if (uwf_store_parse_name(pack->path, &id) && uwf_id_set_find(new_packs, &id))
		return NULL;
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes file = {0};
	struct uwf_error *err =
		pack->damaged
			? uwf_error_hint(uwf_error_create("%s could not be read whole", pack->path),
					 "Restore it, or remove it yourself.")
			: uwf_pack_read_file(pack->path, &file);
	if (err)
		return uwf_error_wrap(err, "leaving a pack in place");
	return unlink(pack->path) == 0 ? NULL
				       : uwf_error_from_errno("cannot remove %s", pack->path);
}

struct uwf_error *uwf_prune_in_place(struct uwf_corpus *corpus,
				     const struct uwf_selection *selection, const char *corpus_path,
				     const struct uwf_observer *observer)
{
	uwf_store_drop_drafts(corpus_path);
	if (selection->kept_count == selection->case_count)
		return NULL;
	UWF_AUTO(copying_deinit)
	struct copying copying = {corpus, selection, observer, .writer.corpus_path = corpus_path};
	UWF_TRY(copy_kept(&copying));
	UWF_TRY(uwf_store_sync(corpus_path));
	for (size_t i = 0; uwf_corpus_pack_at(corpus, i); i++) {
		observer->problem(
			remove_pack(uwf_corpus_pack_at(corpus, i), &copying.writer.saved_packs));
	}
	return NULL;
}
