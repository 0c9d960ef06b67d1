#include "corpus/capture/process.h"

#include "core/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum { PROC_FILE_MAX_SIZE = 256 << 20, READ_SIZE = 16 << 10 };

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

uint64_t uwf_stat_field(const char *stat, int number)
{
	// The second field is the program's name, in brackets, and may hold anything.
	const char *field = stat ? strrchr(stat, ')') : NULL;
	for (int passed = 2; field && passed < number; passed++)
		field = strchr(field + 1, ' ');
	return field ? strtoull(field, NULL, 10) : 0;
}

void uwf_proc_file_close(struct uwf_proc_file *file)
{
	if (file->tid)
		uwf_fd_close(&file->fd);
	file->tid = 0;
}

const char *uwf_proc_file_read(struct uwf_proc_file *file, pid_t tid, const char *name,
			       struct uwf_bytes *text)
{
	if (file->tid != tid) {
		char path[96];
		snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", tid, tid, name);
		uwf_proc_file_close(file);
		*file = (struct uwf_proc_file){tid, open(path, O_RDONLY | O_CLOEXEC)};
	}
	ssize_t got = 1;
	for (text->size = 0; got > 0 && text->size < PROC_FILE_MAX_SIZE;) {
		off_t off = (off_t)text->size;
		uint8_t *room = uwf_bytes_extend(text, READ_SIZE);
		got = TEMP_FAILURE_RETRY(pread(file->fd, room, READ_SIZE, off));
		text->size = (size_t)(got > 0 ? off + got : off);
	}
	if (got)
		uwf_proc_file_close(file);
	return got ? NULL : uwf_bytes_text(text);
}

const char *uwf_proc_read(pid_t tid, const char *name, struct uwf_bytes *text)
{
	UWF_AUTO(uwf_proc_file_close) struct uwf_proc_file file = {0};
	return tid ? uwf_proc_file_read(&file, tid, name, text) : NULL;
}
