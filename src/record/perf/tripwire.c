#include "record/perf/tripwire.h"
#include "record/perf/attributes.h"
#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

static size_t mapped_size(void)
{
	return 2 * (size_t)getpagesize();
}

int sonde_tripwire_open(int32_t tid, int signal, int64_t period_ns, struct sonde_tripwire *ret)
{
	struct perf_event_attr attributes = sonde_perf_idle_attributes();
	attributes.config = PERF_COUNT_SW_CPU_CLOCK;
	attributes.sample_period = (uint64_t)period_ns;
	attributes.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
	attributes.disabled = true;
	SONDE_AUTO_CLOSE int fd = sonde_perf_open(&attributes, tid, -1, 0);
	if (fd < 0 || fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){ F_OWNER_TID, tid }) != 0 ||
	    fcntl(fd, F_SETSIG, signal) != 0 || fcntl(fd, F_SETFL, O_ASYNC) != 0)
		return errno;
	// A ring that we cannot write is overwritten, and never fills.
	void *memory = mmap(NULL, mapped_size(), PROT_READ, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED)
		return errno;
	ret->fd = fd;
	ret->control = memory;
	fd = -1; // NOLINT(clang-analyzer-deadcode.DeadStores): the guard reads it
	return 0;
}

static uint64_t head_of(const struct sonde_tripwire *wire)
{
	return __atomic_load_n(&wire->control->data_head, __ATOMIC_ACQUIRE);
}

void sonde_tripwire_set(struct sonde_tripwire *wire)
{
	wire->set_at = head_of(wire);
	ioctl(wire->fd, PERF_EVENT_IOC_REFRESH, 1);
}

void sonde_tripwire_disarm(const struct sonde_tripwire *wire)
{
	ioctl(wire->fd, PERF_EVENT_IOC_DISABLE, 0);
}

static uint64_t word_at(const struct sonde_tripwire *wire, uint64_t position)
{
	size_t page_size = (size_t)getpagesize();
	return *(const uint64_t *)((const uint8_t *)wire->control + page_size +
				   position % page_size);
}

struct sonde_trip sonde_tripwire_trip(const struct sonde_tripwire *wire)
{
	struct perf_event_header header;
	// Records of throttling may come first.
	for (uint64_t at = wire->set_at, head = head_of(wire); at < head; at += header.size) {
		memcpy(&header, &(uint64_t){ word_at(wire, at) }, sizeof header);
		if (header.type == PERF_RECORD_SAMPLE)
			return (struct sonde_trip){ word_at(wire, at + 8),
						    (int64_t)word_at(wire, at + 16),
						    (int32_t)word_at(wire, at + 24) };
		if (header.size == 0)
			break;
	}
	return (struct sonde_trip){ 0 };
}

bool sonde_tripwire_has_sent(const struct sonde_tripwire *wire, const siginfo_t *info)
{
	return info->si_code >= POLL_IN && info->si_code <= POLL_HUP && info->si_fd == wire->fd;
}

void sonde_tripwire_close(struct sonde_tripwire *wire)
{
	if (!wire->control)
		return;
	munmap((void *)SONDE_MOVE(wire->control), mapped_size());
	close(wire->fd);
}
