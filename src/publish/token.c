#include "publish/token.h"
#include "io/json_reader.h"

enum { MAX_TOKEN_SIZE = 128 };

static const char base64url[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

static int digit_of(char character)
{
	const char *found = character ? strchr(base64url, character) : NULL;
	return found ? (int)(found - base64url) : -1;
}

bool sonde_is_profile_token(struct sonde_string text)
{
	for (size_t i = 0; i < text.size; i++)
		if (digit_of(text.text[i]) < 0)
			return false;
	return text.size > 0 && text.size <= MAX_TOKEN_SIZE;
}

/// False unless the key is three runs of base64url with dots between them.
static bool decode_payload(struct sonde_string key, struct sonde_buffer *out)
{
	unsigned part = 0, bits = 0, bit_count = 0;
	for (size_t i = 0; i < key.size; i++) {
		int digit = digit_of(key.text[i]);
		if (digit < 0 && key.text[i] != '.' && key.text[i] != '=')
			return false;
		part += key.text[i] == '.';
		if (digit < 0 || part != 1)
			continue;
		bits = (bits << 6 | (unsigned)digit) & 0xffff;
		bit_count += 6;
		if (bit_count >= 8)
			sonde_buffer_add_byte(out, (uint8_t)(bits >> (bit_count -= 8)));
	}
	return part == 2;
}

struct sonde_error *sonde_profile_token_of(struct sonde_string key, char **ret)
{
	SONDE_SCOPED(sonde_buffer) payload = { 0 };
	if (!decode_payload(key, &payload))
		return sonde_error_new("the reply is not a JSON Web Token");
	SONDE_SCOPED(sonde_json_reader) json = sonde_json_reader_over(&payload, 0);
	sonde_json_each_key(&json, name) {
		if (!sonde_string_is(name, "profileToken")) {
			sonde_json_skip(&json);
			continue;
		}
		struct sonde_string token = sonde_json_read_string(&json);
		if (!sonde_is_profile_token(token))
			break;
		*ret = sonde_format("%.*s", (int)token.size, token.text);
		return NULL;
	}
	return sonde_error_new("the reply holds no valid profileToken");
}
