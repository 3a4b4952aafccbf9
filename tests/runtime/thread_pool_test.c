#include "runtime/device/thread_pool.h"

#include <criterion/criterion.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 4, ITEMS = 1000 };

static void visit(void *visits, int64_t first, int64_t end) {
    for (int64_t i = first; i < end; i++)
        ((int *)visits)[i]++;
}

// Returns null if every item of every job was visited once.
static void *run_jobs(void *pool) {
    for (int count = 0; count < ITEMS; count += 7) {
        int visits[ITEMS] = {0};
        pool_run(pool, count, visit, visits);
        for (int i = 0; i < ITEMS; i++)
            if (visits[i] != (i < count))
                return pool;
    }
    return NULL;
}

// Ends only if all the threads are in it at once.
static void meet(void *arrived, int64_t first, int64_t end) {
    (void)first, (void)end;
    for (++*(_Atomic int *)arrived; *(_Atomic int *)arrived < THREADS;)
        sched_yield();
}

Test(runtime_pool, callers_may_share_it) {
    ThreadPool pool;
    pool_init(&pool, &(Allocator){0}, THREADS);
    pthread_t other;
    void *result;
    cr_assert_eq(pthread_create(&other, NULL, run_jobs, &pool), 0);
    cr_expect_null(run_jobs(&pool));
    pthread_join(other, &result);
    cr_expect_null(result);
    pool_free(&pool);
}

Test(runtime_pool, all_threads_work_before_and_after_a_fork) {
    ThreadPool pool;
    pool_init(&pool, &(Allocator){0}, THREADS);
    _Atomic int arrived = 0;
    pool_run(&pool, THREADS, meet, &arrived);
    cr_expect_eq(arrived, THREADS);
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        arrived = 0;
        pool_run(&pool, THREADS, meet, &arrived);
        pool_free(&pool);
        _exit(arrived != THREADS);
    }
    int status = -1;
    waitpid(child, &status, 0);
    cr_expect_eq(status, 0);
    pool_free(&pool);
}
