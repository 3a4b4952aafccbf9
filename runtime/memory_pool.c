#include "runtime/memory_pool.h"

enum { MOST_IDLE_BLOCKS = 256 };
// The host's memory is every process's, and a larger array loses little to its page faults.
#define MOST_IDLE_HOST_BYTES ((size_t)1 << 30)
// CU_STREAM_PER_THREAD, which is another stream in each thread.
#define THREAD_STREAM ((void *)2)

void memory_pool_init(MemoryPool *pool, const Allocator *allocator) {
    *pool = (MemoryPool){.allocator = *allocator, .lock = MUTEX_READY};
    list_init(&pool->idle);
    for (int i = 0; i < MEMORY_POOL_BUCKETS; i++)
        list_init(&pool->lent[i]);
}

void memory_pool_free(MemoryPool *pool) {
    memory_pool_trim(pool);
    mutex_destroy(&pool->lock);
}

// ---- Idle blocks ----

static PooledBlock *remove_idle(MemoryPool *pool, Link *link) {
    PooledBlock *block = (PooledBlock *)link;
    list_remove(link);
    pool->idle_count--;
    pool->idle_bytes -= block->bytes;
    return block;
}

// Frees the least recently used. Freeing GPU memory waits for the kernels that may be using it.
static bool shrink(MemoryPool *pool, size_t most_blocks, size_t most_bytes) {
    for (bool shrank = false;; shrank = true) {
        mutex_lock(&pool->lock);
        bool is_over = pool->idle_count > most_blocks || pool->idle_bytes > most_bytes;
        PooledBlock *block = is_over ? remove_idle(pool, pool->idle.previous) : NULL;
        mutex_unlock(&pool->lock);
        if (!block)
            return shrank;
        block->device->methods->deallocate(block->device, block->data);
        allocator_resize(&pool->allocator, block, 0);
    }
}

bool memory_pool_trim(MemoryPool *pool) {
    return shrink(pool, 0, 0);
}

static bool suits(const PooledBlock *block, const Device *device, size_t bytes, void *stream) {
    return block->device == device && block->bytes >= bytes && block->bytes - bytes <= bytes / 4 &&
           (block->stream == stream || block->stream == DEVICE_EVERY_STREAM);
}

static PooledBlock *find_idle(MemoryPool *pool, const Device *device, size_t bytes, void *stream) {
    mutex_lock(&pool->lock);
    Link *link = pool->idle.next;
    while (link != &pool->idle && !suits((PooledBlock *)link, device, bytes, stream))
        link = link->next;
    PooledBlock *block = link == &pool->idle ? NULL : remove_idle(pool, link);
    mutex_unlock(&pool->lock);
    return block;
}

// ---- Taking and giving back ----

void *memory_pool_allocate_anew(MemoryPool *pool, Device *device, size_t bytes, Error *error) {
    void *data = device->methods->allocate(device, bytes, error);
    if (data || error->status != MJIT_ERROR_MEMORY || !memory_pool_trim(pool))
        return data;
    error_clear(error);
    error_enter_stage(error, "allocate");
    return device->methods->allocate(device, bytes, error);
}

// Up by at most a sixteenth, so that slowly growing sizes do not each need a new block.
static size_t round_size(size_t bytes) {
    size_t step = DEVICE_ALIGNMENT;
    while (step <= bytes / 32)
        step *= 2;
    return bytes > SIZE_MAX / 2 ? bytes : ((bytes ? bytes - 1 : 0) / step + 1) * step;
}

static PooledBlock *new_block(MemoryPool *pool, Device *device, size_t bytes, Error *error) {
    PooledBlock *block = allocator_new(&pool->allocator, sizeof *block, error);
    if (!block)
        return NULL;
    *block = (PooledBlock){.device = device, .bytes = bytes};
    block->data = memory_pool_allocate_anew(pool, device, bytes, error);
    if (block->data)
        return block;
    allocator_resize(&pool->allocator, block, 0);
    return NULL;
}

PooledBlock *memory_pool_take(MemoryPool *pool, Device *device, size_t bytes, void *stream,
                              Error *error) {
    bytes = round_size(bytes);
    PooledBlock *block = find_idle(pool, device, bytes, stream);
    if (!block && !(block = new_block(pool, device, bytes, error)))
        return NULL;
    mutex_lock(&pool->lock);
    pool->used_bytes += block->bytes;
    if (pool->most_used_bytes < pool->used_bytes)
        pool->most_used_bytes = pool->used_bytes;
    mutex_unlock(&pool->lock);
    if (block->stream != DEVICE_EVERY_STREAM ||
        device->methods->synchronize(device, DEVICE_EVERY_STREAM, error))
        return block;
    memory_pool_give_back(pool, block, DEVICE_EVERY_STREAM);
    return NULL;
}

// A GPU keeps twice what was ever in use at once, so that a few sizes can take turns.
void memory_pool_give_back(MemoryPool *pool, PooledBlock *block, void *stream) {
    bool on_gpu = block->device->target.kind == TARGET_GPU;
    block->stream = on_gpu && stream != THREAD_STREAM ? stream : DEVICE_EVERY_STREAM;
    mutex_lock(&pool->lock);
    list_add(&pool->idle, &block->link);
    pool->idle_count++;
    pool->idle_bytes += block->bytes;
    pool->used_bytes -= block->bytes;
    size_t most_bytes = 2 * pool->most_used_bytes;
    mutex_unlock(&pool->lock);
    if (!on_gpu && most_bytes > MOST_IDLE_HOST_BYTES)
        most_bytes = MOST_IDLE_HOST_BYTES;
    shrink(pool, MOST_IDLE_BLOCKS, most_bytes);
}

// ---- Blocks that the caller holds ----

static Link *bucket_of(MemoryPool *pool, const void *data) {
    return &pool->lent[(uintptr_t)data / DEVICE_ALIGNMENT % MEMORY_POOL_BUCKETS];
}

void memory_pool_lend(MemoryPool *pool, PooledBlock *block) {
    mutex_lock(&pool->lock);
    list_add(bucket_of(pool, block->data), &block->link);
    mutex_unlock(&pool->lock);
}

PooledBlock *memory_pool_recall(MemoryPool *pool, const void *data) {
    Link *bucket = bucket_of(pool, data);
    mutex_lock(&pool->lock);
    Link *link = bucket->next;
    while (link != bucket && ((PooledBlock *)link)->data != data)
        link = link->next;
    if (link != bucket)
        list_remove(link);
    mutex_unlock(&pool->lock);
    return link == bucket ? NULL : (PooledBlock *)link;
}

void memory_pool_recall_all(MemoryPool *pool) {
    for (int i = 0; i < MEMORY_POOL_BUCKETS; i++)
        for (PooledBlock *block; (block = list_first(&pool->lent[i]));)
            memory_pool_give_back(pool, memory_pool_recall(pool, block->data), DEVICE_EVERY_STREAM);
}
