// Does things that a careless tracer changes, and exits with 0 if none was.
//   sensitive epoll    waits through an ignored signal
//   sensitive write    makes large blocking writes
//   sensitive spin     keeps two threads busy until the file "stop" exists
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

static int wait_through_signal(void)
{
	struct epoll_event event;
	int fd = epoll_create1(0);
	if (fork() == 0) {
		usleep(50000);
		_exit(0);
	}
	int failures = epoll_wait(fd, &event, 1, 300) != 0;
	// Short waits between bursts of work meet a sample on their way in.
	for (int i = 0; i < 200; i++) {
		for (int j = 0; j < 300; j++)
			getppid();
		failures += epoll_wait(fd, &event, 1, 1) != 0;
	}
	return failures != 0;
}

static int write_whole(void)
{
	enum { ROUNDS = 40 };
	static unsigned char data[4 << 20];
	int ends[2], status;
	if (pipe(ends) != 0)
		return 2;
	if (fork() == 0) {
		size_t total = 0;
		close(ends[1]);
		for (ssize_t got; (got = read(ends[0], data, 8192)) > 0; total += (size_t)got)
			if (data[0] != total % sizeof(data) % 251)
				_exit(1);
		_exit(total != ROUNDS * sizeof(data));
	}
	for (size_t i = 0; i < sizeof(data); i++)
		data[i] = (unsigned char)(i % 251);
	for (int i = 0; i < ROUNDS; i++)
		if (write(ends[1], data, sizeof(data)) != sizeof(data))
			return 1;
	close(ends[1]);
	wait(&status);
	return status != 0;
}

__attribute__((noinline)) static void *spin(void *unused)
{
	while (access("stop", F_OK) != 0)
		for (volatile int i = 0; i < 100000; i++)
			;
	return unused;
}

int main(int argc, char **argv)
{
	if (argc == 2 && strcmp(argv[1], "epoll") == 0)
		return wait_through_signal();
	if (argc == 2 && strcmp(argv[1], "write") == 0)
		return write_whole();
	pthread_t thread;
	pthread_create(&thread, NULL, spin, NULL);
	puts("ready");
	fflush(stdout);
	spin(NULL);
	return pthread_join(thread, NULL);
}
