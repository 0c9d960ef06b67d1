#include "corpus/capture/process.h"

#include "core/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>

enum { PROC_FILE_MAX_SIZE = 256 << 20 };

size_t uwf_process_read_nothing(void *context, uint64_t addr, uint8_t *buf, size_t size)
{
	(void)context, (void)addr, (void)buf, (void)size;
	return 0;
}

size_t uwf_thread_read(pid_t tid, uint64_t addr, uint8_t *buf, size_t size)
{
	struct iovec local = {buf, size}, remote = {(void *)addr, size};
	ssize_t got = process_vm_readv(tid, &local, 1, &remote, 1, 0);
	return got < 0 ? 0 : (size_t)got;
}

bool uwf_status_number(const char *status, const char *field, int base, uint64_t *value_out)
{
	char label[32];
	snprintf(label, sizeof(label), "\n%s:", field);
	const char *found = status ? strstr(status, label) : NULL;
	if (found)
		*value_out = strtoull(found + strlen(label), NULL, base);
	return found;
}

const char *uwf_proc_read(pid_t tid, const char *name, struct uwf_bytes *text)
{
	char path[96];
	snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", tid, tid, name);
	UWF_AUTO(uwf_error_destroyp)
	struct uwf_error *err = uwf_file_read(path, PROC_FILE_MAX_SIZE, text);
	return err ? NULL : uwf_bytes_text(text);
}
