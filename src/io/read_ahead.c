// Runs a source on a thread of its own, so that decompression overlaps parsing.
#include "io/source.h"
#include <pthread.h>
#include <signal.h>

enum { BLOCK_COUNT = 4, BLOCK_SIZE = 256 * 1024 };

struct block {
	/// 0 in the last block.
	size_t size;
	uint8_t data[BLOCK_SIZE];
};

struct read_ahead {
	struct sonde_source source;
	struct sonde_source *wrapped;
	pthread_t thread;
	/// Guards the next three fields. The threads never wait at the same time.
	pthread_mutex_t lock;
	pthread_cond_t changed;
	uint64_t filled, emptied;
	bool is_stopping;
	/// How much of the oldest block was handed out.
	size_t taken;
	struct block blocks[BLOCK_COUNT];
};

static void advance(struct read_ahead *self, uint64_t *counter)
{
	pthread_mutex_lock(&self->lock);
	++*counter;
	pthread_mutex_unlock(&self->lock);
	pthread_cond_signal(&self->changed);
}

static struct block *wait_for_empty_block(struct read_ahead *self)
{
	pthread_mutex_lock(&self->lock);
	while (self->filled - self->emptied == BLOCK_COUNT && !self->is_stopping)
		pthread_cond_wait(&self->changed, &self->lock);
	struct block *block = self->is_stopping ? NULL : &self->blocks[self->filled % BLOCK_COUNT];
	pthread_mutex_unlock(&self->lock);
	return block;
}

static struct block *wait_for_full_block(struct read_ahead *self)
{
	pthread_mutex_lock(&self->lock);
	while (self->filled == self->emptied)
		pthread_cond_wait(&self->changed, &self->lock);
	pthread_mutex_unlock(&self->lock);
	return &self->blocks[self->emptied % BLOCK_COUNT];
}

static void *fill_blocks(void *context)
{
	struct read_ahead *self = context;
	size_t size = 1;
	for (struct block *block; size > 0 && (block = wait_for_empty_block(self));) {
		size = block->size = sonde_source_read(self->wrapped, block->data, BLOCK_SIZE);
		advance(self, &self->filled);
	}
	return NULL;
}

static size_t read_block(struct sonde_source *source, uint8_t *out, size_t room)
{
	struct read_ahead *self = (struct read_ahead *)source;
	struct block *block = wait_for_full_block(self);
	if (block->size == 0) {
		source->error = SONDE_MOVE(self->wrapped->error);
		source->damage = SONDE_MOVE(self->wrapped->damage);
		return 0;
	}
	size_t size = SONDE_MIN(room, block->size - self->taken);
	memcpy(out, block->data + self->taken, size);
	self->taken += size;
	if (self->taken == block->size) {
		self->taken = 0;
		advance(self, &self->emptied);
	}
	return size;
}

static void deinit(struct sonde_source *source)
{
	struct read_ahead *self = (struct read_ahead *)source;
	pthread_mutex_lock(&self->lock);
	self->is_stopping = true;
	pthread_mutex_unlock(&self->lock);
	pthread_cond_signal(&self->changed);
	pthread_join(self->thread, NULL);
	pthread_cond_destroy(&self->changed);
	pthread_mutex_destroy(&self->lock);
	sonde_source_destroy(self->wrapped);
}

struct sonde_source *sonde_read_ahead_create(struct sonde_source *source)
{
	struct read_ahead *self = SONDE_NEW(struct read_ahead);
	self->source = (struct sonde_source){ read_block, deinit };
	self->wrapped = source;
	pthread_mutex_init(&self->lock, NULL);
	pthread_cond_init(&self->changed, NULL);

	// Signals are for the program's own threads.
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int failure = pthread_create(&self->thread, NULL, fill_blocks, self);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (failure == 0)
		return &self->source;
	free(self);
	return source;
}
