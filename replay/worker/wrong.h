/** The `wrong` oracle: the frames differ from the true stack, or stop short without a word. */
#pragma once

/** For a run that is otherwise `ok`. */
void uwf_wrong_judge(void);
