/** Packs what a host needs for a shard: this program, the target, libraries and cases. */
#pragma once

#include "fuzz/options.h"

/** The two files to ship. The script takes the shard's number: see scripts/hosts/shard. */
#define UWF_HOST_PACKAGE_ARCHIVE "package.tar"
#define UWF_HOST_PACKAGE_SCRIPT "shard.sh"

/** Writes both into @folder, which is private and empty. */
UWF_CHECKED struct uwf_error *uwf_host_package_write(const struct uwf_campaign_options *options,
						     size_t shard_count, const char *folder);
