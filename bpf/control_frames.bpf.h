/*
 * An HTTP/2 client often has the last word, with a frame that acknowledges or cancels and gets no
 * answer. Such a connection, and such a send, are known by lengths, which TLS does not hide.
 */
#pragma once

#include "basics.bpf.h"

/* A bit for each: an ack of SETTINGS; WINDOW_UPDATE or RST_STREAM; PING; and two pairs of those. */
#define CONTROL_LENGTHS (1ULL << 9 | 1ULL << 13 | 1ULL << 17 | 1ULL << 26 | 1ULL << 30)

enum { PREFACE_BYTES = 24, ACK_BYTES = 9, SETTING_BYTES = 6, SHORTEST_TLS_HELLO = 160 };

/* What a record adds, the second with AES. */
enum { TLS_1_3_BYTES = 22, TLS_1_2_BYTES = 29 };

/* A client has acknowledged the server's settings within so many sends. */
enum { OPENING_SENDS = 6 };

struct frames {
	__u8 sends; /* counted while it may be opening */
	__u8 ack;   /* the length of that acknowledgement; 0 unless it is HTTP/2 */
	bool may_be_tls;
	bool is_aside; /* nothing need follow its last send */
};

static __always_inline bool is_control_length(const struct frames *frames, __u64 length)
{
	__u64 place = length + ACK_BYTES - frames->ack;

	return frames->ack && place < 64 && CONTROL_LENGTHS >> place & 1;
}

/* Alone, or with SETTINGS, or with a WINDOW_UPDATE too. */
static __always_inline bool may_be_preface(__u64 length)
{
	return length == PREFACE_BYTES ||
	       (length >= PREFACE_BYTES + ACK_BYTES &&
		(length - PREFACE_BYTES - ACK_BYTES) % SETTING_BYTES <= 1);
}

static __always_inline void note_opening(struct frames *frames, __u64 length)
{
	if (!frames->sends++) {
		frames->may_be_tls = length >= SHORTEST_TLS_HELLO;
		if (!frames->may_be_tls && !may_be_preface(length))
			frames->sends = OPENING_SENDS;
	} else if (frames->may_be_tls ? length == ACK_BYTES + TLS_1_3_BYTES ||
						length == ACK_BYTES + TLS_1_2_BYTES
				      : length == ACK_BYTES) {
		frames->ack = length;
		frames->sends = OPENING_SENDS;
	}
}

/*
 * Returns whether the send is a control frame. One that follows data ends the request. The
 * acknowledgement of settings does not, since the first request may have gone out before them.
 */
static __always_inline bool note_length(struct frames *frames, __u64 length, __u64 received)
{
	if (frames->sends < OPENING_SENDS)
		note_opening(frames, length);
	if (!is_control_length(frames, length)) {
		frames->is_aside = false;
		return false;
	}
	if (received && !is_control_length(frames, received) && length != frames->ack)
		frames->is_aside = true;
	return true;
}
