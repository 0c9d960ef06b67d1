// Preloaded into a server that has no option to listen on loopback alone.
#include <netinet/in.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int fd, __CONST_SOCKADDR_ARG wanted, socklen_t size)
{
	if (wanted.__sockaddr__->sa_family == AF_INET) {
		struct sockaddr_in address = *wanted.__sockaddr_in__;
		address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
		return (int)syscall(SYS_bind, fd, &address, size);
	}
	if (wanted.__sockaddr__->sa_family == AF_INET6) {
		struct sockaddr_in6 address = *wanted.__sockaddr_in6__;
		address.sin6_addr = (struct in6_addr){.s6_addr = {[10] = 0xff, 0xff, 127, 0, 0, 1}};
		return (int)syscall(SYS_bind, fd, &address, size);
	}
	return (int)syscall(SYS_bind, fd, wanted.__sockaddr__, size);
}
