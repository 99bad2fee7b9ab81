/* Decodes a collector's frames, none of which is trusted, into columns, cgroups and counts. */
#pragma once

#include "history/protocol.h"

enum { DECODER_COLUMNS_MAX = 4096, DECODER_CGROUPS_MAX = 2000000 };

/* Start with a zeroed one. */
struct decoder {
	const struct cpuset *cpus; /* borrowed: only these are summed; NULL for all */
	bool skips_waits;
	struct columns columns;
	struct topology topology;
	struct cgroup_tree *tree; /* NULL until the collector has said hello */
	bool greeted;		  /* the first reply is complete, and so are the columns */
	char *mount;
	struct data_dir_notice data_dir; /* its path is NULL if the collector has none */
	uint64_t interval_ns;
	uint64_t end_ns; /* of the latest interval that was heard of */
};

void decoder_free(struct decoder *decoder);

/* Reads the payload of a column frame into a zeroed column, which is to be freed in any case. */
void get_column(struct reader *in, struct column *column);

/* Reads the payload of a topology frame. cpu_limit and the room for the CPUs are there already. */
void get_topology(struct topology *topology, struct reader *in);

/*
 * Takes the whole frames at the start of stream, and adds their counts to tally, which is NULL if
 * there should be none. Returns 1 at the end of a reply, 0 if more is needed, or a negative errno.
 */
int decoder_take(struct decoder *decoder, struct reader *stream, struct tally *tally,
		 struct error *err);
