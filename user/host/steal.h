/* Whether a steal time of 0 means that none was taken. */
#pragma once

/* Its signature, such as "KVMKVMKVM"; "" on bare metal, and on any but x86. */
struct hypervisor {
	char name[13];
};

struct hypervisor hypervisor_read(void);

/* Why this host cannot give steal time, with the cure after a semicolon; or NULL. */
const char *steal_unsupported(struct hypervisor hypervisor, const char *procfs);
