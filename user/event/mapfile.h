/* Finding a catalogue, and a CPU's directory in it. */
#pragma once

#include "host/cpuid.h"

struct model_location {
	char *architecture; /* the path of "x86" or "arm64" */
	char *model;	    /* below it; NULL if there is no catalogue, or it lacks this CPU */
	char *advice;	    /* what to do if model is NULL */
};

/*
 * directory is a catalogue or a kernel tree, or NULL for the installed catalogue. Only a named one
 * must exist. Free the location whether or not this succeeds.
 */
int model_locate(struct model_location *location, const char *directory, const struct cpuid *id,
		 struct error *err);
void model_location_free(struct model_location *location);
