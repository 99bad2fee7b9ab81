/* Tells systemd how the service is doing, as sd_notify(3) describes. */
#pragma once

/* Does nothing unless NOTIFY_SOCKET is set. */
__attribute__((format(printf, 1, 2))) void notify_manager(const char *format, ...);
