/* SimGrid's MPI. Its own mpi.h also defines names that a program may be using, such as SEED. */
#pragma once

#include <smpi/smpi.h>

/* Programs add offsets to it, which works with the null pointer of MPICH and Open MPI. */
#ifdef COLLCHECK_TRACKING
#undef MPI_BOTTOM
#define MPI_BOTTOM ((void*)0)
#endif

/* SimGrid makes null handles of these. They have the layout and the ops of C's. */
#undef MPI_CXX_BOOL
#undef MPI_CXX_FLOAT_COMPLEX
#undef MPI_CXX_DOUBLE_COMPLEX
#undef MPI_CXX_LONG_DOUBLE_COMPLEX
#define MPI_CXX_BOOL MPI_C_BOOL
#define MPI_CXX_FLOAT_COMPLEX MPI_C_FLOAT_COMPLEX
#define MPI_CXX_DOUBLE_COMPLEX MPI_C_DOUBLE_COMPLEX
#define MPI_CXX_LONG_DOUBLE_COMPLEX MPI_C_LONG_DOUBLE_COMPLEX
