#include "process/proc.h"

#include "base/file.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

enum { PROC_FILE_MAX_SIZE = 256 << 20, READ_SIZE = 16 << 10 };

char *uwf_proc_path(pid_t pid, const char *name)
{
	return uwf_alloc_format("/proc/%d/%s", pid, name);
}

int uwf_proc_open(pid_t pid, const char *name, int flags)
{
	UWF_AUTO(uwf_freep) char *path = uwf_proc_path(pid, name);
	return open(path, flags | O_CLOEXEC);
}

size_t uwf_proc_list(pid_t pid, const char *name, int **numbers_out)
{
	UWF_AUTO(uwf_freep) char *path = pid ? uwf_proc_path(pid, name) : NULL;
	DIR *folder = opendir(path ? path : "/proc");
	size_t count = 0;
	*numbers_out = NULL;
	for (const struct dirent *entry; folder && (entry = readdir(folder));)
		if (isdigit((unsigned char)*entry->d_name))
			*UWF_APPEND(*numbers_out, count) = (int)strtol(entry->d_name, NULL, 10);
	if (folder)
		closedir(folder);
	return count;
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

/** What follows "@field:", or NULL. */
static const char *find_status_field(const char *status, const char *field)
{
	char label[32];
	snprintf(label, sizeof(label), "\n%s:", field);
	const char *found = status ? strstr(status, label) : NULL;
	return found ? found + strlen(label) : NULL;
}

bool uwf_status_number(const char *status, const char *field, int base, uint64_t *value_out)
{
	const char *text = find_status_field(status, field);
	if (text)
		*value_out = strtoull(text, NULL, base);
	return text;
}

pid_t uwf_status_inner_id(const char *status, const char *field, pid_t outer_id)
{
	pid_t id = outer_id;
	char *end;
	for (const char *ids = find_status_field(status, field); ids && *ids == '\t'; ids = end)
		id = (pid_t)strtol(ids + 1, &end, 10);
	return id;
}

size_t uwf_thread_read(pid_t tid, uint64_t addr, uint8_t *buf, size_t size)
{
	struct iovec local = {buf, size}, remote = {(void *)addr, size};
	ssize_t got = process_vm_readv(tid, &local, 1, &remote, 1, 0);
	return got < 0 ? 0 : (size_t)got;
}

const char *uwf_stat_text(const char *stat, enum uwf_stat_field number)
{
	// The second field is the program's name, in brackets, and may hold anything.
	const char *field = stat ? strrchr(stat, ')') : NULL;
	for (unsigned passed = 2; field && passed < number; passed++)
		field = strchr(field + 1, ' ');
	return field ? field + 1 : "";
}

uint64_t uwf_stat_number(const char *stat, enum uwf_stat_field number)
{
	return strtoull(uwf_stat_text(stat, number), NULL, 10);
}

uint64_t uwf_proc_stat_number(pid_t tid, enum uwf_stat_field number)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	return uwf_stat_number(uwf_proc_read(tid, "stat", &text), number);
}

uint64_t uwf_proc_status_number(pid_t tid, const char *field, int base)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	uint64_t value = 0;
	uwf_status_number(uwf_proc_read(tid, "status", &text), field, base, &value);
	return value;
}

bool uwf_proc_descends_from(pid_t pid, pid_t ancestor)
{
	enum { DEPTH_MAX = 1024 };
	for (size_t i = 0; pid > 1 && pid != ancestor && i < DEPTH_MAX; i++)
		pid = (pid_t)uwf_proc_stat_number(pid, UWF_STAT_PARENT);
	return pid && pid == ancestor;
}

double uwf_proc_cpu_seconds(pid_t pid)
{
	clockid_t clock;
	struct timespec used = {0};
	if (clock_getcpuclockid(pid, &clock) == 0)
		clock_gettime(clock, &used);
	return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

char *uwf_proc_own_program(void)
{
	return realpath("/proc/self/exe", NULL);
}

uint64_t uwf_thread_read_word(pid_t tid, uint64_t addr)
{
	uint64_t word = 0;
	uwf_thread_read(tid, addr, (uint8_t *)&word, sizeof(word));
	return word;
}
