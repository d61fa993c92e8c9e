/* Preloaded by threads.py, to count the threads that a process starts and the parallel regions
   that it enters in GCC's OpenMP. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>

_Atomic long threads_started, regions_entered;

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*run)(void*),
                   void* argument) {
  __typeof__(pthread_create)* real = dlsym(RTLD_NEXT, "pthread_create");
  ++threads_started;
  return real(thread, attributes, run, argument);
}

void GOMP_parallel(void (*run)(void*), void* data, unsigned threads, unsigned flags) {
  __typeof__(GOMP_parallel)* real = dlsym(RTLD_NEXT, "GOMP_parallel");
  ++regions_entered;
  real(run, data, threads, flags);
}
