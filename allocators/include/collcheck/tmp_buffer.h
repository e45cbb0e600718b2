// Scratch memory for collectives, under SimGrid's names.
//
// Use it for memory that grows with the message, and keep only payload in it: in replay mode all ranks share one send
// buffer and one receive buffer. A getter returns null only when memory runs out, so size 0 is fine. Freeing null does
// nothing.
//
// The header works alone, on malloc. With COLLCHECK_TRACKING it only declares the functions, and collcheck supplies
// them.
#pragma once

#include <stddef.h>

#ifndef COLLCHECK_TRACKING
#include <stdlib.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

void* smpi_get_tmp_sendbuffer(size_t size);
void* smpi_get_tmp_recvbuffer(size_t size);
void smpi_free_tmp_buffer(const void* buffer);

#ifndef COLLCHECK_TRACKING
// Weak, so that any number of translation units can include this. Visible and out of line, so that collcheck can
// redirect the calls of a prebuilt shared object.
#define COLLCHECK_REPLACEABLE __attribute__((weak, visibility("default"), noinline))

COLLCHECK_REPLACEABLE void* smpi_get_tmp_sendbuffer(size_t size) { return malloc(size > 0 ? size : 1); }
COLLCHECK_REPLACEABLE void* smpi_get_tmp_recvbuffer(size_t size) { return malloc(size > 0 ? size : 1); }
COLLCHECK_REPLACEABLE void smpi_free_tmp_buffer(const void* buffer) { free((void*)buffer); }

#undef COLLCHECK_REPLACEABLE
#endif

#ifdef __cplusplus
}
#endif
