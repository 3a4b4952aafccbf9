// The caller posts a job and starts on it at once. Workers join as they wake, so a short job never
// waits for a sleeping thread. Everyone takes pieces from one counter, smaller ones near the end.
#include "runtime/device/thread_pool.h"

#include "runtime/device/quota.h"
#include "support/system/host.h"

#include <stdatomic.h>
#include <stdlib.h>

// LLVM recurses, and the default follows the host's limit, which may be far lower.
enum { STACK_BYTES = 8 << 20 };

int pool_default_threads(void) {
    long cores = thread_cores();
    long quota = ON_WINDOWS ? 0 : control_group_quota("");
    if (quota && quota < cores)
        cores = quota;
    return (int)cores;
}

static void take_pieces(PoolJob *job, int threads) {
    for (int64_t first = job->next; first < job->count;) {
        int64_t end = first + 1 + (job->count - first) / (4 * threads);
        if (atomic_compare_exchange_weak(&job->next, &first, end)) {
            job->work(job->user, first, end);
            first = job->next;
        }
    }
}

static void *serve(void *argument) {
    ThreadPool *pool = argument;
    mutex_lock(&pool->lock);
    while (!pool->stopping) {
        if (!pool->vacancies) {
            condition_wait(&pool->job_posted, &pool->lock);
            continue;
        }
        PoolJob *job = pool->job;
        pool->vacancies--;
        pool->joined++;
        mutex_unlock(&pool->lock);
        take_pieces(job, pool->threads);
        mutex_lock(&pool->lock);
        pool->vacancies = 0; // nothing is left to take
        if (--pool->joined == 0)
            condition_wake_one(&pool->job_left);
    }
    mutex_unlock(&pool->lock);
    return NULL;
}

static void reset(ThreadPool *pool) {
    mutex_init(&pool->lock);
    condition_init(&pool->job_posted);
    condition_init(&pool->job_left);
    pool->worker_count = pool->vacancies = pool->joined = 0;
    pool->job = NULL;
    pool->process = host_process_id();
}

// A child of fork has none of the workers, and its lock may be held for ever. The first thread to
// notice starts afresh; this is false for the others meanwhile.
static bool adopt(ThreadPool *pool) {
    int self = host_process_id(), owner = pool->process;
    if (owner != self && owner != -self &&
        atomic_compare_exchange_strong(&pool->process, &owner, -self))
        reset(pool);
    return pool->process == self;
}

static void start_workers(ThreadPool *pool, int wanted) {
    if (!pool->workers)
        pool->workers =
            allocator_resize(&pool->allocator, NULL, (size_t)pool->threads * sizeof(Thread));
    while (pool->workers && pool->worker_count < wanted &&
           thread_start_worker(&pool->workers[pool->worker_count], STACK_BYTES, serve, pool))
        pool->worker_count++;
}

static bool post(ThreadPool *pool, PoolJob *job) {
    int helpers = (int)(job->count < pool->threads ? job->count : pool->threads) - 1;
    if (helpers < 1 || !adopt(pool))
        return false;
    mutex_lock(&pool->lock);
    bool idle = !pool->job;
    if (idle) {
        if (pool->worker_count < helpers)
            start_workers(pool, helpers);
        pool->job = job;
        pool->vacancies = helpers;
    }
    mutex_unlock(&pool->lock);
    if (idle)
        condition_wake_all(&pool->job_posted);
    return idle;
}

void pool_run(ThreadPool *pool, int64_t count, PoolWork *work, void *user) {
    PoolJob job = {.work = work, .user = user, .count = count};
    if (!post(pool, &job)) {
        work(user, 0, count);
        return;
    }
    take_pieces(&job, pool->threads);
    mutex_lock(&pool->lock);
    pool->vacancies = 0;
    while (pool->joined)
        condition_wait(&pool->job_left, &pool->lock);
    pool->job = NULL;
    mutex_unlock(&pool->lock);
}

void pool_init(ThreadPool *pool, const Allocator *allocator, int threads) {
    *pool = (ThreadPool){.allocator = *allocator, .threads = threads};
    reset(pool);
}

void pool_free(ThreadPool *pool) {
    adopt(pool);
    mutex_lock(&pool->lock);
    pool->stopping = true;
    condition_wake_all(&pool->job_posted);
    mutex_unlock(&pool->lock);
    for (int i = 0; i < pool->worker_count; i++)
        thread_join(pool->workers[i]);
    allocator_resize(&pool->allocator, pool->workers, 0);
    condition_destroy(&pool->job_left);
    condition_destroy(&pool->job_posted);
    mutex_destroy(&pool->lock);
}
