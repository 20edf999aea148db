// Marks a function that a GPU may run too.
#pragma once

#ifdef __CUDACC__
#define KNURL_DEVICE __host__ __device__
#else
#define KNURL_DEVICE
#endif
