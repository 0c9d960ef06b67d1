#include "fuzz/sweep/handler/neighbours.h"
#include "tests/unit/sample.h"

enum { ROOT = 0x100, OTHER = 0x200, SP = 0x100000 };
enum outcome { WAITING, MISSED, UNJUDGED };

static void note_outcome(void *context, void *item, const uint64_t *root)
{
	(void)context;
	assert_true(!root || *root == ROOT);
	*(enum outcome *)item = root ? MISSED : UNJUDGED;
}

/** Steps to @sp, where the walk has @count frames and ends in @last. */
static enum uwf_root_check walk(struct uwf_neighbours *neighbours, uint64_t sp, size_t count,
				uint64_t last, enum outcome *outcome)
{
	struct uwf_frame frames[8] = {{1, 0}, {2, 0}, {3, 0}, {4, 0},
				      {5, 0}, {6, 0}, {7, 0}, {8, 0}};
	if (count)
		frames[count - 1].pc = last;
	struct uwf_result result = {.frames = frames, .frame_count = count, .has_ids = true};
	uwf_neighbours_move(neighbours, sp, true);
	enum uwf_root_check check = uwf_neighbours_note(neighbours, &result);
	if (check == UWF_ROOT_LACKING)
		uwf_neighbours_settle(neighbours, &result, outcome);
	return check;
}

static struct uwf_neighbours at_rooted_walk(void)
{
	struct uwf_neighbours neighbours = {.on_settled = note_outcome};
	assert_int_equal(walk(&neighbours, SP, 3, ROOT, NULL), UWF_ROOT_UNKNOWN);
	for (int i = 0; i < 20; i++)
		walk(&neighbours, SP, 3, ROOT, NULL);
	return neighbours;
}

static void a_prologue_is_judged_by_the_call_before_it(void **state)
{
	(void)state;
	enum outcome outcome = WAITING;
	UWF_AUTO(uwf_neighbours_deinit) struct uwf_neighbours neighbours = at_rooted_walk();
	walk(&neighbours, SP - 8, 1, OTHER, &outcome);
	assert_int_equal(outcome, MISSED);
}

static void an_epilogue_is_judged_by_the_caller_after_it(void **state)
{
	(void)state;
	enum outcome outcome = WAITING;
	UWF_AUTO(uwf_neighbours_deinit) struct uwf_neighbours neighbours = at_rooted_walk();
	walk(&neighbours, SP + 8, 0, 0, &outcome);
	assert_int_equal(outcome, WAITING);
	uwf_neighbours_move(&neighbours, SP + 16, true);
	assert_true(uwf_neighbours_await_walk(&neighbours));
	walk(&neighbours, SP + 16, 2, ROOT, NULL);
	assert_int_equal(outcome, MISSED);
}

static void a_root_that_is_left_and_entered_again_is_not_missed(void **state)
{
	(void)state;
	enum outcome outcome = WAITING;
	struct uwf_neighbours neighbours = at_rooted_walk();
	walk(&neighbours, SP + 64, 0, 0, &outcome);
	walk(&neighbours, SP, 3, ROOT, NULL);
	uwf_neighbours_deinit(&neighbours);
	assert_int_equal(outcome, UNJUDGED);
}

static void a_walk_at_its_depth_limit_is_not_accused(void **state)
{
	(void)state;
	enum outcome outcome = WAITING;
	UWF_AUTO(uwf_neighbours_deinit) struct uwf_neighbours neighbours = at_rooted_walk();
	walk(&neighbours, SP - 64, 3, OTHER, &outcome);
	walk(&neighbours, SP, 3, ROOT, NULL);
	assert_int_equal(outcome, UNJUDGED);
}

static void nothing_is_known_across_a_free_run_or_a_change_of_stacks(void **state)
{
	(void)state;
	enum outcome outcomes[2] = {WAITING, WAITING};
	struct uwf_neighbours neighbours = at_rooted_walk();
	walk(&neighbours, SP / 2, 0, 0, &outcomes[0]);
	walk(&neighbours, SP, 3, ROOT, NULL);
	uwf_neighbours_move(&neighbours, SP - 8, false);
	walk(&neighbours, SP - 8, 0, 0, &outcomes[1]);
	uwf_neighbours_deinit(&neighbours);
	assert_int_equal(outcomes[0], UNJUDGED);
	assert_int_equal(outcomes[1], UNJUDGED);
}

static void one_false_outermost_frame_is_no_root(void **state)
{
	(void)state;
	enum outcome outcome = WAITING;
	struct uwf_neighbours neighbours = at_rooted_walk();
	walk(&neighbours, SP, 5, OTHER, &outcome);
	assert_int_equal(walk(&neighbours, SP, 3, ROOT, NULL), UWF_ROOT_REACHED);
	uwf_neighbours_deinit(&neighbours);
	assert_int_equal(outcome, UNJUDGED);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_prologue_is_judged_by_the_call_before_it),
		cmocka_unit_test(an_epilogue_is_judged_by_the_caller_after_it),
		cmocka_unit_test(a_root_that_is_left_and_entered_again_is_not_missed),
		cmocka_unit_test(a_walk_at_its_depth_limit_is_not_accused),
		cmocka_unit_test(nothing_is_known_across_a_free_run_or_a_change_of_stacks),
		cmocka_unit_test(one_false_outermost_frame_is_no_root),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
