// cli/browser.h: gets the user from an address on this machine to a page.
#pragma once
#include "base/macros.h"

/// Starts $BROWSER or the desktop's own. False if there is none that the user would see.
bool sonde_open_browser(const char *url);
/// The command that brings the port to the user's own machine. The caller frees it.
char *sonde_tunnel_command(uint16_t port);
