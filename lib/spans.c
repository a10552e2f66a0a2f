// Writes records into the block that each thread owns. This file also holds the exported copies of
// the header's inline functions.
#define SONDE_INLINE
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#include "channel.h"
#include "sonde.h"
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/// What a process may fill before any recorder is known.
enum { TENTATIVE_BLOCKS = 32 };

struct writer {
	/// NULL if it has none.
	struct sonde_span_block *block;
	/// The block's own copy could be scribbled on.
	uint32_t fill;
	/// 0 until its first block.
	pid_t tid;
	volatile bool is_writing;
	char name[64];
};

static __thread struct writer own_writer __attribute__((tls_model("initial-exec")));
static pthread_key_t exit_key;

static void release_block(struct writer *writer)
{
	struct sonde_span_buffer *buffer = sonde_channel.buffer;
	if (writer->block)
		buffer->turns[writer->block - buffer->blocks] +=
			SONDE_SPAN_TURN_CYCLE - SONDE_SPAN_TURN_OWNED;
	writer->block = NULL;
}

static bool try_block(struct writer *writer, uint32_t index)
{
	struct sonde_span_buffer *buffer = sonde_channel.buffer;
	uint32_t turn = atomic_load_explicit(&buffer->turns[index], memory_order_relaxed);
	if (turn % SONDE_SPAN_TURN_CYCLE != SONDE_SPAN_TURN_FREE ||
	    !atomic_compare_exchange_strong(&buffer->turns[index], &turn,
					    turn + SONDE_SPAN_TURN_CLEARING))
		return false;
	atomic_thread_fence(memory_order_release);
	struct sonde_span_block *block = writer->block = &buffer->blocks[index];
	atomic_store_explicit(&block->tid, (uint32_t)writer->tid, memory_order_relaxed);
	atomic_store_explicit(&block->earlier_count,
			      block->earlier_count + block->fill / SONDE_SPAN_FILL_RECORD,
			      memory_order_relaxed);
	atomic_store_explicit(&block->fill, writer->fill = 0, memory_order_relaxed);
	atomic_store_explicit(&buffer->turns[index], turn + SONDE_SPAN_TURN_OWNED,
			      memory_order_release);
	return true;
}

/// The block has room for it.
static inline void append(struct writer *writer, const struct sonde_span_record *record,
			  const char *name, const char *data)
{
	uint8_t *at = writer->block->records + writer->fill % SONDE_SPAN_FILL_RECORD;
	memcpy(at, record, sizeof *record);
	// Without this, GCC knows that the name is short, and copies it with a slow instruction.
	size_t name_size = record->name_size;
	__asm__("" : "+r"(name_size));
	memcpy(at + sizeof *record, name, name_size);
	if (record->data_size > 0)
		memcpy(at + sizeof *record + name_size, data, record->data_size);
	writer->fill += (uint32_t)sonde_span_record_size(name_size, record->data_size) +
			(record->kind == SONDE_SPAN_KIND_THREAD_NAME ? 0 : SONDE_SPAN_FILL_RECORD);
	atomic_store_explicit(&writer->block->fill, writer->fill, memory_order_release);
}

static void append_thread_name(struct writer *writer)
{
	struct sonde_span_record record = { .kind = SONDE_SPAN_KIND_THREAD_NAME,
					    .name_size = (uint8_t)strlen(writer->name),
					    .ticks = sonde_channel_ticks() };
	append(writer, &record, writer->name, "");
}

static __attribute__((noinline)) bool take_block(struct writer *writer)
{
	struct sonde_span_buffer *buffer = sonde_channel.buffer;
	release_block(writer);
	if (writer->tid == 0) {
		writer->tid = (pid_t)syscall(SYS_gettid);
		sonde_channel_announce_thread(writer->tid);
		pthread_setspecific(exit_key, writer);
	}
	for (size_t tries = 0; tries < SONDE_SPAN_BLOCK_COUNT; tries++) {
		uint32_t ticket = buffer->next_block++;
		if (ticket >= TENTATIVE_BLOCKS && buffer->state == SONDE_SPAN_TENTATIVE)
			atomic_compare_exchange_strong(&buffer->state,
						       &(uint32_t){ SONDE_SPAN_TENTATIVE },
						       SONDE_SPAN_OFF);
		if (!try_block(writer, ticket % SONDE_SPAN_BLOCK_COUNT))
			continue;
		if (writer->name[0])
			append_thread_name(writer);
		return true;
	}
	return false;
}

static inline bool has_room(const struct writer *writer, size_t size)
{
	return writer->block &&
	       writer->fill % SONDE_SPAN_FILL_RECORD + size <= SONDE_SPAN_BLOCK_ROOM;
}

/// False in a signal handler that has interrupted a write.
static inline bool enter(struct writer *writer)
{
	if (writer->is_writing)
		return false;
	writer->is_writing = true;
	atomic_signal_fence(memory_order_seq_cst);
	return true;
}

static inline void leave(struct writer *writer)
{
	atomic_signal_fence(memory_order_seq_cst);
	writer->is_writing = false;
}

static inline uint64_t checked_ticks(void)
{
	uint64_t ticks = sonde_channel_ticks();
	if (ticks >= atomic_load_explicit(&sonde_channel.next_check_ticks, memory_order_relaxed))
		sonde_channel_check(ticks);
	return ticks;
}

static inline __attribute__((always_inline)) void write_record(struct sonde_span_record record,
							       const char *name, const char *data)
{
	if (*sonde_private_state == SONDE_SPAN_OFF)
		return;
	record.ticks = checked_ticks();
	name = name ?: "";
	record.name_size = (uint8_t)strnlen(name, SONDE_SPAN_MAX_NAME);
	record.data_size = data && data[0] ? (uint16_t)strnlen(data, SONDE_SPAN_MAX_DATA) : 0;
	struct writer *writer = &own_writer;
	if (!enter(writer)) {
		sonde_channel.buffer->dropped_count++;
		return;
	}
	if (has_room(writer, sonde_span_record_size(record.name_size, record.data_size)) ||
	    take_block(writer))
		append(writer, &record, name, data);
	else
		sonde_channel.buffer->dropped_count++;
	leave(writer);
}

int sonde_private_is_recording(void)
{
	checked_ticks();
	return *sonde_private_state == SONDE_SPAN_ON;
}

uint64_t sonde_private_begin(void)
{
	return sonde_channel_ticks();
}

void sonde_private_marker(int kind, uint64_t start, const char *name, const char *data,
			  uint32_t color, uint64_t operations)
{
	write_record((struct sonde_span_record){ .kind = (uint8_t)kind,
						 .color = color,
						 .start_ticks = start,
						 .operations = operations },
		     name, data);
}

void sonde_private_counter(int kind, const char *name, double value)
{
	if (__builtin_isfinite(value))
		write_record((struct sonde_span_record){ .kind = (uint8_t)kind, .value = value },
			     name, "");
}

void sonde_name_thread(const char *name)
{
	struct writer *writer = &own_writer;
	if (!name || !name[0] || !sonde_channel.buffer || !enter(writer))
		return;
	size_t size = strnlen(name, sizeof writer->name - 1);
	memcpy(writer->name, name, size);
	writer->name[size] = '\0';
	// It is written even if nobody records, for a recorder that comes later.
	if (has_room(writer, sonde_span_record_size(size, 0)))
		append_thread_name(writer);
	else
		take_block(writer);
	leave(writer);
}

static void end_thread(void *argument)
{
	struct writer *writer = argument;
	if (!enter(writer))
		return;
	release_block(writer);
	// A later destructor that makes a span then has this one called again.
	writer->tid = 0;
	leave(writer);
}

static void start_child(void)
{
	own_writer = (struct writer){ 0 };
	sonde_channel_reopen();
}

/// The priority puts it before the constructors of a program that links the library statically.
__attribute__((constructor(101))) static void start_process(void)
{
	if (pthread_key_create(&exit_key, end_thread) == 0 &&
	    pthread_atfork(NULL, NULL, start_child) == 0)
		sonde_channel_open();
}
