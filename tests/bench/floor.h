#pragma once

/* cpu-clock, page-faults, context-switches and cpu-migrations. */
enum { FLOOR_EVENTS = 4 };
