// Preloaded, it sends the program signal $TRIP_SIGNAL before its $TRIP_AT'th rename or unlink.
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static long setting(const char *name)
{
	const char *text = getenv(name);
	return text ? strtol(text, NULL, 10) : 0;
}

static void step(void)
{
	static long count;
	if (++count == setting("TRIP_AT"))
		raise((int)setting("TRIP_SIGNAL"));
}

int rename(const char *from, const char *to)
{
	step();
	return renameat(AT_FDCWD, from, AT_FDCWD, to);
}

int unlink(const char *path)
{
	step();
	return unlinkat(AT_FDCWD, path, 0);
}
