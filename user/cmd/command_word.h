/* The first word of a COMMAND, which people also type to mean a container or a cgroup. */
#pragma once

/*
 * Returns 0 if word is NULL or may be a program. Otherwise it logs the option that was probably
 * meant, and returns the exit status that a shell would give.
 */
int command_word_check(const char *word);
