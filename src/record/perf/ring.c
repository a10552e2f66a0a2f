#include "record/perf/ring.h"
#include "record/perf/attributes.h"
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int sonde_ring_open(int cpu, size_t size, struct sonde_ring *ret)
{
	struct perf_event_attr owner = sonde_perf_idle_attributes();
	owner.disabled = owner.watermark = true;
	owner.wakeup_watermark = (uint32_t)(size / 2);
	int fd = sonde_perf_open(&owner, 0, cpu, 0);
	if (fd < 0)
		return errno;
	size_t page_size = (size_t)getpagesize();
	void *memory = mmap(NULL, page_size + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED) {
		int code = errno;
		close(fd);
		return code;
	}
	*ret = (struct sonde_ring){ fd, memory, (const uint8_t *)memory + page_size, size };
	return 0;
}

void sonde_ring_close(struct sonde_ring *ring)
{
	if (!ring->control)
		return;
	munmap(SONDE_MOVE(ring->control), (size_t)getpagesize() + ring->size);
	close(ring->fd);
}

void sonde_ring_refresh(struct sonde_ring *ring)
{
	ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

bool sonde_ring_peek(const struct sonde_ring *ring, struct perf_event_header *ret)
{
	if (ring->tail >= ring->head)
		return false;
	sonde_ring_copy(ring, 0, ret, sizeof *ret);
	return ret->size >= sizeof *ret;
}

void sonde_ring_copy(const struct sonde_ring *ring, size_t offset, void *to, size_t size)
{
	size_t start = (ring->tail + offset) & (ring->size - 1);
	size_t first = SONDE_MIN(size, ring->size - start);
	memcpy(to, ring->data + start, first);
	if (first < size)
		memcpy((uint8_t *)to + first, ring->data, size - first);
}

void sonde_ring_consume(struct sonde_ring *ring, const struct perf_event_header *header)
{
	ring->tail += header->size;
	__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}
