#include "replay/worker/debugger.h"

void *uwf_debugger_entry;

void uwf_debugger_ready(void)
{
	__asm__ volatile("" : : : "memory");
}
