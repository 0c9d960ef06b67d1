#include "core/branch/spans/decoder.h"

#include "base/bytes.h"
#include "base/range.h"
#include "core/branch/spans/thread.h"

#include <search.h>
#include <stdlib.h>

/** No real transaction is this long, so one that is counts as committed. */
enum { TRANSACTION_MAX_COUNT = 1 << 14 };

enum word { UNKNOWN, UNTRACED, SYSCALL, RETURNED, GOGO, MCALL, MORESTACK, WORD_COUNT };

static const char *const word_texts[WORD_COUNT] = {
	[UNKNOWN] = "[unknown]",
	[UNTRACED] = "[untraced]",
	[SYSCALL] = "[syscall]",
	[RETURNED] = "[returned]",
	[GOGO] = "gogo",
	[MCALL] = "runtime.mcall",
	[MORESTACK] = "runtime.morestack.abi0",
};

struct uwf_branch_decoder {
	struct uwf_names *names;
	struct uwf_span_sink sink;
	struct uwf_name *words[WORD_COUNT];
	struct uwf_bytes scratch;
	bool has_start;
	uint64_t start_ns, backward_count;
	/** In order of appearance, as a tree by key, and that of the latest record. */
	struct uwf_span_thread **threads;
	size_t thread_count;
	void *thread_tree;
	struct uwf_span_thread *thread;
	UWF_VECTOR(struct uwf_branch_record) transaction;
};

struct uwf_branch_decoder *uwf_branch_decoder_create(struct uwf_names *names,
						     struct uwf_span_sink sink)
{
	struct uwf_branch_decoder *decoder = uwf_alloc(1, sizeof(*decoder));
	decoder->names = names;
	decoder->sink = sink;
	for (size_t i = 0; i < WORD_COUNT; i++)
		decoder->words[i] = uwf_name_hold(uwf_names_intern_text(names, word_texts[i]));
	return decoder;
}

static void forget_transaction(struct uwf_branch_decoder *decoder)
{
	while (decoder->transaction.count)
		uwf_branch_record_release(
			&decoder->transaction.items[--decoder->transaction.count]);
}

static void destroy_thread(void *thread)
{
	uwf_span_thread_destroy(thread);
}

void uwf_branch_decoder_destroy(struct uwf_branch_decoder *decoder)
{
	if (!decoder)
		return;
	forget_transaction(decoder);
	tdestroy(decoder->thread_tree, destroy_thread);
	for (size_t i = 0; i < WORD_COUNT; i++)
		uwf_name_release(decoder->words[i]);
	uwf_bytes_deinit(&decoder->scratch);
	free(decoder->transaction.items);
	free(decoder->threads);
	free(decoder);
}

static int compare_keys(const void *left, const void *right)
{
	uint64_t first = *(const uint64_t *)left, second = *(const uint64_t *)right;
	return (first > second) - (first < second);
}

static struct uwf_span_thread *find_thread(struct uwf_branch_decoder *decoder,
					   const struct uwf_branch_record *record, uint64_t ns)
{
	uint64_t key = uwf_span_thread_key(record->pid, record->tid);
	if (decoder->thread && decoder->thread->key == key)
		return decoder->thread;
	struct uwf_span_thread **found = tfind(&key, &decoder->thread_tree, compare_keys);
	if (found)
		return *found;
	struct uwf_span_thread *thread =
		uwf_span_thread_create(record->pid, record->tid, ns, &decoder->sink);
	*UWF_APPEND(decoder->threads, decoder->thread_count) = thread;
	if (!tsearch(thread, &decoder->thread_tree, compare_keys))
		abort();
	return thread;
}

/** Makes the record's thread the current one, at the record's time. */
static void enter(struct uwf_branch_decoder *decoder, const struct uwf_branch_record *record)
{
	bool is_early = record->untimed || record->ns < decoder->start_ns;
	// The cap leaves room for the nanosecond that each reset adds.
	uint64_t ns = is_early ? 0 : uwf_min(record->ns - decoder->start_ns, INT64_MAX / 2);
	decoder->thread = find_thread(decoder, record, ns);
	if (!record->untimed && (is_early || ns < decoder->thread->recorded_ns))
		decoder->backward_count++;
	uwf_span_thread_advance(decoder->thread,
				record->untimed ? decoder->thread->recorded_ns : ns);
}

static struct uwf_name *intern_scratch(struct uwf_branch_decoder *decoder)
{
	struct uwf_name *name = uwf_names_intern(decoder->names, uwf_bytes_text(&decoder->scratch),
						 decoder->scratch.size);
	decoder->scratch.size = 0;
	return name;
}

static bool is_kernel(uint64_t addr)
{
	return addr > INT64_MAX;
}

/** Without printf(), which would take most of the time on a stripped program. */
static struct uwf_name *name_address(struct uwf_branch_decoder *decoder,
				     const struct uwf_branch_location *location)
{
	struct uwf_bytes *text = &decoder->scratch;
	bool is_negative = is_kernel(location->addr);
	uint64_t value = is_negative ? -location->addr : location->addr;
	uwf_bytes_put(text, is_negative ? "[unknown @ -0x" : "[unknown @ 0x", 13U + is_negative);
	uwf_bytes_put_number(text, value, 16, 0, 0);
	uwf_bytes_put(text, " (", 2);
	uwf_bytes_put(text, location->dso->text, location->dso->size);
	uwf_bytes_put(text, ")]", 2);
	return intern_scratch(decoder);
}

static struct uwf_span_thread_frame frame_at(struct uwf_branch_decoder *decoder,
					     const struct uwf_branch_location *location)
{
	struct uwf_name *name = location->symbol;
	if (!name)
		name = location->dso ? name_address(decoder, location) : decoder->words[UNKNOWN];
	return (struct uwf_span_thread_frame){name, location->addr};
}

static void open_word(struct uwf_branch_decoder *decoder, enum word word)
{
	uwf_span_thread_open(decoder->thread,
			     (struct uwf_span_thread_frame){decoder->words[word], 0});
}

static void close_top(struct uwf_branch_decoder *decoder)
{
	uwf_span_thread_close(decoder->thread, decoder->words[UNKNOWN]);
}

/** Go's gogo jumps to a goroutine, mostly into the caller of mcall or morestack. */
static void switch_goroutine(struct uwf_branch_decoder *decoder)
{
	struct uwf_span_thread *thread = decoder->thread;
	for (size_t depth = uwf_span_thread_depth(thread); depth--;) {
		const struct uwf_name *name = thread->frames.items[thread->stack.base + depth].name;
		if (name == decoder->words[MCALL] || name == decoder->words[MORESTACK]) {
			uwf_span_thread_close_to(thread, depth);
			close_top(decoder);
			return;
		}
	}
	uwf_span_thread_reset(thread);
}

/** Makes the top frame the function that is now running. */
static void reconcile(struct uwf_branch_decoder *decoder,
		      const struct uwf_branch_location *location)
{
	struct uwf_span_thread *thread = decoder->thread;
	struct uwf_span_thread_frame frame = frame_at(decoder, location);
	if (!uwf_span_thread_depth(thread)) {
		uwf_span_thread_infer(thread, frame);
		return;
	}
	const struct uwf_name *top = thread->frames.items[thread->frames.count - 1].name;
	if (top == frame.name)
		return;
	close_top(decoder);
	if (top == decoder->words[GOGO])
		switch_goroutine(decoder);
	uwf_span_thread_open(thread, frame);
}

static void start_tracing(struct uwf_branch_decoder *decoder, const struct uwf_branch_location *to)
{
	struct uwf_span_thread *thread = decoder->thread;
	if (thread->left_kernel)
		uwf_span_thread_restart(thread, is_kernel(to->addr));
	else if (uwf_span_thread_depth(thread))
		close_top(decoder);
	else
		uwf_span_thread_open(thread, frame_at(decoder, to));
	thread->left_kernel = false;
}

static void end_tracing(struct uwf_branch_decoder *decoder, const struct uwf_branch_record *record)
{
	struct uwf_span_thread *thread = decoder->thread;
	thread->left_kernel = record->kind == UWF_BRANCH_SYSRET || record->kind == UWF_BRANCH_IRET;
	if (thread->left_kernel)
		uwf_span_thread_close_to(thread, 0);
	if (record->kind == UWF_BRANCH_CALL)
		uwf_span_thread_open(thread, frame_at(decoder, &record->to));
	else if (record->kind == UWF_BRANCH_SYSCALL)
		open_word(decoder, SYSCALL);
	else
		open_word(decoder, record->kind == UWF_BRANCH_RETURN ? RETURNED : UNTRACED);
}

static void follow(struct uwf_branch_decoder *decoder, const struct uwf_branch_record *record)
{
	struct uwf_span_thread *thread = decoder->thread;
	switch (record->kind) {
	case UWF_BRANCH_SYSCALL:
	case UWF_BRANCH_HW_INT:
		uwf_span_thread_suspend(thread);
		__attribute__((fallthrough));
	case UWF_BRANCH_CALL:
		uwf_span_thread_open(thread, frame_at(decoder, &record->to));
		return;
	case UWF_BRANCH_SYSRET:
	case UWF_BRANCH_IRET:
		if (uwf_span_thread_resume(thread))
			return;
		uwf_span_thread_restart(thread, is_kernel(record->to.addr));
		break;
	case UWF_BRANCH_RETURN:
		close_top(decoder);
		break;
	default:
		break;
	}
	reconcile(decoder, &record->to);
}

static void take_branch(struct uwf_branch_decoder *decoder, const struct uwf_branch_record *record)
{
	bool starts = record->flags & UWF_BRANCH_TRACE_START;
	bool ends = record->flags & UWF_BRANCH_TRACE_END;
	if (starts && !ends)
		start_tracing(decoder, &record->to);
	else if (ends && !starts)
		end_tracing(decoder, record);
	else if (!starts && !(record->flags & UWF_BRANCH_NOT_TAKEN))
		follow(decoder, record);
}

static void take_sample(struct uwf_branch_decoder *decoder, const struct uwf_branch_record *record)
{
	struct uwf_span_thread *thread = decoder->thread;
	size_t kept = 0, left = record->stack_count;
	while (left && kept < uwf_span_thread_depth(thread) &&
	       thread->frames.items[thread->stack.base + kept].addr == record->stack[left - 1].addr)
		kept++, left--;
	uwf_span_thread_close_to(thread, kept);
	while (left)
		uwf_span_thread_open(thread, frame_at(decoder, &record->stack[--left]));
}

static void take_error(struct uwf_branch_decoder *decoder, const struct uwf_branch_record *record)
{
	struct uwf_span_thread *thread = decoder->thread;
	uwf_bytes_printf(&decoder->scratch, "[decode error: %s]",
			 record->text ? record->text->text : "");
	uwf_timeline_emit(&thread->timeline,
			  (struct uwf_timeline_entry){thread->now_ns, intern_scratch(decoder),
						      UWF_TIMELINE_INSTANT});
	uwf_span_thread_reset(thread);
}

static void take(struct uwf_branch_decoder *decoder, const struct uwf_branch_record *record)
{
	enter(decoder, record);
	if (record->type == UWF_BRANCH_TYPE_BRANCH)
		take_branch(decoder, record);
	else if (record->type == UWF_BRANCH_TYPE_SAMPLE)
		take_sample(decoder, record);
	else if (record->type == UWF_BRANCH_TYPE_ERROR)
		take_error(decoder, record);
}

static void commit_transaction(struct uwf_branch_decoder *decoder)
{
	for (size_t i = 0; i < decoder->transaction.count; i++)
		take(decoder, &decoder->transaction.items[i]);
	forget_transaction(decoder);
}

void uwf_branch_decoder_feed(struct uwf_branch_decoder *decoder,
			     const struct uwf_branch_record *record)
{
	if (record->type == UWF_BRANCH_TYPE_SYNC)
		return;
	if (!decoder->has_start && !record->untimed) {
		decoder->has_start = true;
		decoder->start_ns = record->ns;
	}
	bool is_branch = record->type == UWF_BRANCH_TYPE_BRANCH;
	bool aborts = record->type == UWF_BRANCH_TYPE_ERROR ||
		      (is_branch && record->kind == UWF_BRANCH_TX_ABORT);
	bool waits = !aborts && is_branch && (record->flags & UWF_BRANCH_IN_TRANSACTION);
	if (aborts)
		forget_transaction(decoder);
	else if (!waits || decoder->transaction.count == TRANSACTION_MAX_COUNT)
		commit_transaction(decoder);
	if (waits) {
		uwf_branch_record_hold(record);
		*UWF_VECTOR_PUSH(decoder->transaction) = *record;
	} else {
		take(decoder, record);
	}
}

void uwf_branch_decoder_finish(struct uwf_branch_decoder *decoder)
{
	forget_transaction(decoder);
	for (size_t i = 0; i < decoder->thread_count; i++)
		uwf_span_thread_finish(decoder->threads[i]);
}

uint64_t uwf_branch_decoder_backward_count(const struct uwf_branch_decoder *decoder)
{
	return decoder->backward_count;
}
