/* Gives the verifier the type of a kernel address, so that a load from it needs no helper. */
#pragma once

#ifndef NO_CAST
/* Linux 6.2 and later. The verifier turns the call into a move. */
extern void *bpf_rdonly_cast(const void *object, __u32 type) __ksym;
#endif
