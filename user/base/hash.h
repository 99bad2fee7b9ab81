/* uthash, with this project's answer to running out of memory. */
#pragma once

#include "base/mem.h"

#define uthash_fatal(message) out_of_memory()
#include <uthash.h>

/*
 * Empties a table and calls release() on each item. The table goes first, which is quicker than
 * unlinking the items one by one.
 */
#define hash_release(head, release)                          \
	do {                                                 \
		typeof(head) item_ = (head);                 \
		HASH_CLEAR(hh, head);                        \
		while (item_) {                              \
			typeof(head) next_ = item_->hh.next; \
			release(item_);                      \
			item_ = next_;                       \
		}                                            \
	} while (0)
