/* How to find a frame's caller, in a form that is small and simple enough for BPF. */
#pragma once

#include <linux/types.h>

enum unwind_base { UNWIND_NO_RULE, UNWIND_FROM_SP, UNWIND_FROM_FP, UNWIND_NO_CALLER };

/* Distances are in 8-byte words. The CFA is what the stack pointer was before the call. */
union unwind_rule {
	struct {
		__u16 base;	      /* an enum unwind_base */
		__u16 cfa;	      /* above the base register */
		__u16 return_address; /* below the CFA; 0 if it is in the link register */
		__u16 frame_pointer;  /* below the CFA; 0 if it was not changed */
	};
	__u64 bits;
};

#define UNWIND_BY_FRAME_POINTER ((union unwind_rule){ { UNWIND_FROM_FP, 2, 1, 2 } })

#if defined(__aarch64__) || defined(__TARGET_ARCH_arm64)
#define UNWIND_WITHOUT_FRAME ((union unwind_rule){ { UNWIND_FROM_SP, 0, 0, 0 } })
/* Above these bits, a return address may carry a signature. */
#define CODE_ADDRESS_MASK ((1ULL << 48) - 1)
#else
#define UNWIND_WITHOUT_FRAME ((union unwind_rule){ { UNWIND_FROM_SP, 1, 1, 0 } })
#define CODE_ADDRESS_MASK (~0ULL)
#endif
