// Makes long system calls that any signal would cut short, and exits with 0 if none was.
//   transfers NAME     one of the kinds in the table below
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SIZE = 2 << 20, PIECE_SIZE = 64 << 10, MESSAGE_COUNT = 20000 };

static unsigned char pattern[SIZE], buffer[SIZE];

/** Buffers of uneven sizes, one of them empty. */
static struct msghdr message_over(unsigned char *bytes)
{
	static struct iovec parts[4];
	parts[0] = (struct iovec){bytes, 300001};
	parts[1] = (struct iovec){bytes + 300001, 0};
	parts[2] = (struct iovec){bytes + 300001, 7};
	parts[3] = (struct iovec){bytes + 300008, SIZE - 300008};
	return (struct msghdr){.msg_iov = parts, .msg_iovlen = 4};
}

/** Moves the bytes in pieces. After each, it sends a signal that only a tracer lets through. */
static bool trickle(int fd, bool sends)
{
	for (size_t done = 0; done < SIZE; done += PIECE_SIZE) {
		ssize_t got = sends ? write(fd, pattern + done, PIECE_SIZE)
				    : recv(fd, buffer + done, PIECE_SIZE, MSG_WAITALL);
		if (got != (ssize_t)PIECE_SIZE)
			return false;
		usleep(500);
		kill(getppid(), SIGWINCH);
	}
	return sends || memcmp(buffer, pattern, SIZE) == 0;
}

static int start_peer(bool sends)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
		exit(2);
	if (fork() == 0) {
		close(ends[0]);
		_exit(!trickle(ends[1], sends));
	}
	close(ends[1]);
	return ends[0];
}

static bool peer_is_content(int fd)
{
	int status;
	close(fd);
	return wait(&status) > 0 && status == 0;
}

static bool receives(const char *name)
{
	struct msghdr message = message_over(buffer);
	int fd = start_peer(true);
	ssize_t got = strcmp(name, "recv") == 0 ? recv(fd, buffer, SIZE, MSG_WAITALL)
						: recvmsg(fd, &message, MSG_WAITALL);
	return peer_is_content(fd) && got == SIZE && memcmp(buffer, pattern, SIZE) == 0;
}

static bool sends(const char *name)
{
	struct msghdr message = message_over(pattern);
	int file = memfd_create("pattern", 0), fd = start_peer(false);
	ssize_t got = write(file, pattern, SIZE);
	if (strcmp(name, "writev") == 0)
		got = writev(fd, message.msg_iov, (int)message.msg_iovlen);
	else if (strcmp(name, "sendmsg") == 0)
		got = sendmsg(fd, &message, 0);
	else if (got == SIZE)
		got = sendfile(fd, file, &(off_t){0}, SIZE);
	return peer_is_content(fd) && got == SIZE;
}

/** The last bytes must have been filled too. */
static bool reads_noise(const char *name)
{
	static const char zeros[16];
	struct msghdr message = message_over(buffer);
	int fd = open("/dev/urandom", O_RDONLY);
	bool whole = true;
	for (int i = 0; i < 4; i++) {
		memset(buffer, 0, SIZE);
		ssize_t got = strcmp(name, "getrandom") == 0 ? getrandom(buffer, SIZE, 0)
			      : strcmp(name, "read") == 0    ? read(fd, buffer, SIZE)
							     : readv(fd, message.msg_iov, 4);
		whole &= got == SIZE && memcmp(buffer + SIZE - 16, zeros, 16) != 0;
	}
	return whole;
}

static bool copies_file(const char *name)
{
	int from = memfd_create(name, 0), to = memfd_create(name, 0);
	bool whole = write(from, pattern, SIZE) == SIZE;
	for (int i = 0; i < 40; i++)
		whole &= copy_file_range(from, &(off_t){0}, to, &(off_t){0}, SIZE, 0) == SIZE;
	return whole && read(to, buffer, SIZE) == SIZE && memcmp(buffer, pattern, SIZE) == 0;
}

/** Of the sockets here, only TCP's wait for all when they peek. */
static bool peeks(const char *name)
{
	struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	struct sockaddr *plain = (struct sockaddr *)&address;
	int listener = socket(AF_INET, SOCK_STREAM, 0), fd = socket(AF_INET, SOCK_STREAM, 0);
	if (bind(listener, plain, sizeof(address)) != 0 || listen(listener, 1) != 0 ||
	    getsockname(listener, plain, &(socklen_t){sizeof(address)}) != 0 ||
	    connect(fd, plain, sizeof(address)) != 0)
		return false;
	size_t size = strlen(name);
	if (fork() == 0) {
		int peer = accept(listener, NULL, NULL);
		for (size_t i = 0; i < size && write(peer, name + i, 1) == 1; i++) {
			usleep(5000);
			kill(getppid(), SIGWINCH);
		}
		_exit(0);
	}
	ssize_t got = recv(fd, buffer, size, MSG_WAITALL | MSG_PEEK);
	return peer_is_content(listener) && got == (ssize_t)size && memcmp(buffer, name, size) == 0;
}

/** These calls are short by nature, and must stay so. */
static bool keeps_short_counts(const char *name)
{
	int ends[2];
	bool is_stream = strcmp(name, "short-read") == 0;
	if (socketpair(AF_UNIX, is_stream ? SOCK_STREAM : SOCK_DGRAM, 0, ends) != 0)
		return false;
	// Finishing such a call would wait for ever.
	alarm(60);
	for (int i = 0; i < MESSAGE_COUNT; i++)
		if (write(ends[1], pattern, 10) != 10 ||
		    (is_stream ? read(ends[0], buffer, 100)
			       : recv(ends[0], buffer, 100, MSG_WAITALL)) != 10)
			return false;
	return true;
}

/** Takes a signal once its call has half of its bytes. The rest come when the file "go" exists. */
static bool waits_for_file(const char *name)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0 || write(ends[1], name, 1) != 1)
		return false;
	if (fork() == 0) {
		for (int queued = 1; queued && ioctl(ends[0], FIONREAD, &queued) == 0;)
			usleep(1000);
		kill(getppid(), SIGWINCH);
		while (access("go", F_OK) != 0)
			usleep(1000);
		// This one comes while a tracer waits to let go.
		kill(getppid(), SIGWINCH);
		usleep(20000);
		_exit(write(ends[1], name, 1) != 1);
	}
	return recv(ends[0], buffer, 2, MSG_WAITALL) == 2;
}

static const struct {
	const char *name;
	bool (*run)(const char *name);
} kinds[] = {
	{"recv", receives},
	{"recvmsg", receives},
	{"peek", peeks},
	{"copy", copies_file},
	{"writev", sends},
	{"sendmsg", sends},
	{"sendfile", sends},
	{"getrandom", reads_noise},
	{"read", reads_noise},
	{"readv", reads_noise},
	{"short-read", keeps_short_counts},
	{"datagram", keeps_short_counts},
	{"slow", waits_for_file},
};

int main(int argc, char **argv)
{
	for (size_t i = 0; i < SIZE; i++)
		pattern[i] = (unsigned char)(i % 251);
	for (size_t i = 0; argc == 2 && i < sizeof(kinds) / sizeof(*kinds); i++)
		if (strcmp(argv[1], kinds[i].name) == 0)
			return !kinds[i].run(argv[1]);
	return 2;
}
