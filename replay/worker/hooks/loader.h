/**
 * Stands in for _dl_find_object(), which libgcc asks, and dl_iterate_phdr(), which other unwinders
 * do. While a native target runs, they list the snapshot's modules, and then the worker's own.
 */
#pragma once

/** Call once the target is loaded, and again when it may have loaded more. */
void uwf_loader_hooks_init(void);
