/* The commands. argv[0] is the command's name. Each returns an exit status, or a negative errno. */
#pragma once

#include "base/error.h"

int cmd_why(int argc, char **argv, struct error *err);
int cmd_stat(int argc, char **argv, struct error *err);
int cmd_blame(int argc, char **argv, struct error *err);
int cmd_top(int argc, char **argv, struct error *err);
int cmd_serve(int argc, char **argv, struct error *err);
int cmd_save(int argc, char **argv, struct error *err);
int cmd_profile(int argc, char **argv, struct error *err);
int cmd_list(int argc, char **argv, struct error *err);
int cmd_plan(int argc, char **argv, struct error *err);
int cmd_doctor(int argc, char **argv, struct error *err);
