// publish/token.h: the token that names an upload, and the JSON Web Token that it comes in.
#pragma once
#include "base/error.h"
#include "base/strings.h"

/// Whether it is safe in an address and as a file's name.
bool sonde_is_profile_token(struct sonde_string text);
/// The `profileToken` in the key's payload, which the caller frees. The signature is the server's
/// to check.
SONDE_MUST_USE struct sonde_error *sonde_profile_token_of(struct sonde_string key, char **ret);
