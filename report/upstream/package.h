/**
 * The Debian package that a build came from, such as "libc6 2.36-9". The answer is NULL without
 * dpkg, or if the installed file is another build. The caller frees it.
 */
#pragma once

/** Either argument may be NULL. */
char *uwf_package_of_file(const char *path, const char *build_id);

/** The package @name, if one of its shared libraries has @build_id. */
char *uwf_package_with_build(const char *name, const char *build_id);
