/* Abbreviations that a release accepted, and that options added since would make ambiguous. */
#pragma once

/* The option that "--NAME" or "--NAME=VALUE" still stands for in this command, or NULL. */
const char *kept_abbreviation(const char *command, const char *word);
