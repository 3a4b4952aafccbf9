// Threads that share out a range of work. They start when first needed, and again after a fork.
#ifndef MJIT_RUNTIME_DEVICE_THREAD_POOL_H
#define MJIT_RUNTIME_DEVICE_THREAD_POOL_H

#include "support/arena.h"
#include "support/system/thread.h"

typedef void PoolWork(void *user, int64_t first, int64_t end);

typedef struct PoolJob {
    PoolWork *work;
    void *user;
    int64_t count;
    _Atomic int64_t next;
} PoolJob;

typedef struct ThreadPool {
    Allocator allocator;
    int threads; // counting the caller
    _Atomic int process;
    Mutex lock;
    Condition job_posted, job_left;
    Thread *workers;
    int worker_count;
    PoolJob *job;
    int vacancies; // how many more workers may join the job
    int joined;
    bool stopping;
} ThreadPool;

// The cores that this process may use, by its affinity and its control group's quota.
int pool_default_threads(void);

void pool_init(ThreadPool *pool, const Allocator *allocator, int threads);
void pool_free(ThreadPool *pool);

// Calls `work` on pieces of 0 to `count`, and returns when all are done. It cannot fail: the caller
// works too, and alone when the pool is busy or no thread can be started.
void pool_run(ThreadPool *pool, int64_t count, PoolWork *work, void *user);

#endif
