/** Turns CASE operands into cases, and writes cases where -o says. */
#pragma once

#include "cli/verb.h"

/** Takes @kase. @path is its file, or NULL for a case of the corpus. */
typedef struct uwf_error *uwf_case_file_visitor(void *context, struct uwf_case *kase,
						const char *path);

/**
 * Visits the cases that the operands name, or the whole corpus if there are  none. A file that
 * cannot be read is reported as a problem, and the rest go on.
 */
UWF_CHECKED struct uwf_error *uwf_cases_each(struct uwf_cli *cli, bool with_modules,
					     uwf_case_file_visitor *visit, void *context);

/** The one case that @operand names, with its modules. */
UWF_CHECKED struct uwf_error *uwf_cases_load_one(struct uwf_cli *cli, const char *operand,
						 struct uwf_case **case_out);

/** How many cases uwf_cases_each() has to visit, or 0 if that is not known. */
size_t uwf_cases_total(const struct uwf_cli *cli);

/** The error for a walk that visited nothing. */
UWF_CHECKED struct uwf_error *uwf_cases_none_error(const struct uwf_cli *cli);

/** Checks that there is an -o, and that it is not the file that the first operand names. */
UWF_CHECKED struct uwf_error *
uwf_cases_check_output(const struct uwf_cli *cli, const struct uwf_verb *verb, const char *output);

/** Prints that @kase was written to @path. @what is such as "a core", or NULL for a .uwf file. */
void uwf_cases_announce(const struct uwf_cli *cli, const struct uwf_case *kase, const char *path,
			const char *what);
UWF_CHECKED struct uwf_error *uwf_cases_write(const struct uwf_cli *cli,
					      const struct uwf_case *kase, const char *output);

/** Saves a libFuzzer input as NAME.uwf, in @folder or else beside it, and prints the result. */
UWF_CHECKED struct uwf_error *uwf_cases_import_artifact(struct uwf_cli *cli, const char *path,
							const char *folder);
