/* Rounded figures, as they stand in a sentence. */
#pragma once

struct phrase {
	char text[64];
};

/* Two digits, without an exponent or trailing zeros. */
struct phrase about(double value);

/* "0.2 CPUs", "64 MiB". */
struct phrase in_cpus(double cpus);
struct phrase in_bytes(double bytes);

/* "81% of the time", or for more than all of it "with 3 threads on average". */
struct phrase how_long(double ns, double elapsed_ns);
