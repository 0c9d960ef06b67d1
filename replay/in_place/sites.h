/** The handler's own call stack at a failure, from which its signature is made. */
#pragma once

#include "replay/backend.h"
#include "replay/in_place/copy/execute.h"

/**
 * Gives the failure of @attempt its sites and signature, or makes it `incomplete` if the modules
 * lack what that takes. *@unwinder starts as NULL, and is the caller's to destroy.
 */
UWF_CHECKED struct uwf_error *uwf_attempt_sign(struct uwf_attempt *attempt,
					       const struct uwf_copy *copy,
					       struct uwf_runner **unwinder);
