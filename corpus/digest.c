#include "corpus/digest.h"

#include <nettle/sha1.h>
#include <nettle/sha2.h>
#include <nettle/version.h>

#if NETTLE_VERSION_MAJOR >= 4
#define FINISH(function, context, size, digest) function(context, digest)
#else
#define FINISH(function, context, size, digest) function(context, size, digest)
#endif

struct uwf_id uwf_digest(const void *data, size_t size)
{
	struct sha256_ctx context;
	struct uwf_id id;
	sha256_init(&context);
	sha256_update(&context, size, data);
	FINISH(sha256_digest, &context, UWF_ID_SIZE, id.bytes);
	return id;
}

void uwf_digest_sha1(const void *data, size_t size, uint8_t digest[UWF_SHA1_SIZE])
{
	struct sha1_ctx context;
	sha1_init(&context);
	sha1_update(&context, size, data);
	FINISH(sha1_digest, &context, UWF_SHA1_SIZE, digest);
}

void uwf_module_seal(struct uwf_module *module)
{
	// A whole file gets the id that sha256sum prints for it.
	if (uwf_module_is_whole(module)) {
		module->id = uwf_digest(module->image, module->size);
		return;
	}
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes body = {0};
	uwf_module_encode(module, &body);
	module->id = uwf_digest(body.data, body.size);
}

void uwf_layout_seal(struct uwf_layout *layout)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes body = {0};
	uwf_layout_encode(layout, &body);
	layout->id = uwf_digest(body.data, body.size);
}

void uwf_snapshot_seal(struct uwf_snapshot *snapshot)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes body = {0};
	uwf_snapshot_encode(snapshot, &body);
	snapshot->id = uwf_digest(body.data, body.size);
}

struct uwf_id uwf_case_id(const struct uwf_case *kase)
{
	if (!kase->edits.count)
		return kase->snapshot->id;
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes body = {0};
	uwf_bytes_put(&body, &kase->snapshot->id, UWF_ID_SIZE);
	uwf_edits_encode(&kase->edits, &body);
	return uwf_digest(body.data, body.size);
}

struct uwf_id_text uwf_case_short_id(const struct uwf_case *kase)
{
	struct uwf_id id = uwf_case_id(kase);
	struct uwf_id_text hex = uwf_id_format(&id);
	hex.text[UWF_ID_SHORT_LENGTH] = '\0';
	return hex;
}
