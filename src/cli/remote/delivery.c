#include "cli/remote/delivery.h"
#include "formats/format.h"
#include "record/output_file.h"
#include "symbols/naming.h"

struct sonde_error *sonde_delivery_add_symbols(struct sonde_delivery *delivery, const char *path)
{
	SONDE_AUTO(sonde_symbol_store) store = NULL;
	SONDE_TRY(sonde_symbol_store_open(&(struct sonde_words){ &path, 1 }, &store));
	sonde_vector_push(&delivery->symbol_paths, sonde_strdup(path));
	return NULL;
}

static struct sonde_error *write_as(const struct sonde_delivery *delivery,
				    const struct sonde_profile *profile, const char *format,
				    const char *path)
{
	struct sonde_write_options options = { profile->default_metric,
					       .notices = delivery->notices };
	return sonde_write_profile(profile, sonde_format_named(format), &options, path);
}

static struct sonde_error *add_names(const struct sonde_delivery *delivery, const char *capture,
				     struct sonde_profile *profile)
{
	// The folders may have changed since they were given.
	SONDE_AUTO(sonde_symbol_store) store = NULL;
	SONDE_TRY(sonde_symbol_store_open(&delivery->symbol_paths, &store));
	struct sonde_naming_options options = { .store = store, .notices = delivery->notices };
	SONDE_SCOPED(sonde_naming) naming = sonde_name_profile(profile, &options);
	size_t count = 0;
	sonde_vector_each(module, &naming.modules)
		count += module->newly_named + module->improved;
	sonde_notify(delivery->notices, "named %zu more addresses", count);
	return count > 0 ? write_as(delivery, profile, "sonde", capture) : NULL;
}

static struct sonde_error *read_named(const struct sonde_delivery *delivery, const char *capture,
				      struct sonde_profile **ret)
{
	SONDE_TRY(sonde_read_profile(
		capture, &(struct sonde_read_options){ .notices = delivery->notices }, ret));
	if (delivery->symbol_paths.count == 0)
		return NULL;
	SONDE_AUTO(sonde_error) error = add_names(delivery, capture, *ret);
	if (error)
		sonde_notify(delivery->notices, "the symbols were not used: %s", error->message);
	return NULL;
}

struct sonde_error *sonde_delivery_name(const struct sonde_delivery *delivery, const char *capture)
{
	SONDE_AUTO(sonde_profile) profile = NULL;
	return delivery->symbol_paths.count > 0 ? read_named(delivery, capture, &profile) : NULL;
}

struct sonde_error *sonde_deliver(const struct sonde_delivery *delivery, const char *capture,
				  struct sonde_buffer *reply)
{
	SONDE_AUTO(sonde_profile) profile = NULL;
	SONDE_TRY(read_named(delivery, capture, &profile));
	SONDE_AUTO_FREE char *converted = sonde_companion_path(capture);
	sonde_notify(delivery->notices, "converting to %s", converted);
	SONDE_TRY(sonde_error_advise(write_as(delivery, profile, "firefox", converted),
				     "The capture is in %s", capture));
	sonde_buffer_printf(reply, "%s;%s", capture, converted);
	if (!delivery->uploads)
		return NULL;
	struct sonde_upload_options options = delivery->upload;
	options.notices = delivery->notices;
	SONDE_AUTO_FREE char *url = NULL;
	SONDE_AUTO(sonde_error) error = sonde_upload(profile, &options, &url);
	if (error)
		sonde_notify(delivery->notices, "the upload failed: %s", error->message);
	else
		sonde_buffer_printf(reply, ";%s", url);
	return NULL;
}

void sonde_delivery_deinit(struct sonde_delivery *delivery)
{
	sonde_vector_each(path, &delivery->symbol_paths)
		free((char *)*path);
	sonde_vector_deinit(&delivery->symbol_paths);
}
