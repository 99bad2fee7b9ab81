/* From typed events to encodings, on described machines. */
#include <errno.h>
#include <stdio.h>

#include "event/resolver.h"
#include "event/syntax.h"
#include "unit/planned.h"
#include "unit/scratch.h"
#include "unit/unit.h"

#define PMUS "bus/event_source/devices/"

struct bench {
	struct planned *machine;
	struct resolver *resolver; /* made at first use, so that a test can add files before */
	struct event_list list;
	struct error err;
};

static struct bench bench_on(enum model model)
{
	struct bench bench = { .machine = planned_new(model) };

	bench.machine->paths.catalog = "tests/fixtures/catalog";
	return bench;
}

static void bench_free(struct bench *bench)
{
	event_list_free(&bench->list);
	resolver_free(bench->resolver);
	planned_free(bench->machine);
}

static void put(const struct bench *bench, const char *path, const char *text)
{
	scratch_write(bench->machine->root, text, "%s", path);
}

static void put_box(const struct bench *bench, const char *name, const char *type)
{
	static const char *const files[][2] = {
		{ "cpumask", "0,2" },
		{ "format/event", "config:0-7" },
		{ "format/umask", "config:8-15" },
		{ "events/reads", "event=0x4,umask=0x3" },
		{ "events/reads.scale", "0.25" },
		{ "events/reads.unit", "MiB" },
	};

	scratch_write(bench->machine->root, type, PMUS "%s/type", name);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		scratch_write(bench->machine->root, files[i][1], PMUS "%s/%s", name, files[i][0]);
}

static int try(struct bench *bench, const char *text)
{
	if (!bench->resolver)
		assert_int_equal(
			resolver_new(&bench->resolver, &bench->machine->paths, &bench->err), 0);
	event_list_free(&bench->list);
	return resolve_list(bench->resolver, text, &bench->list, &bench->err);
}

static const struct event *first(struct bench *bench, const char *text)
{
	if (try(bench, text) < 0)
		fail_msg("%s: %s", text, bench->err.text);
	return &bench->list.at[0].events.at[0];
}

static void print_event(FILE *out, const struct event *event)
{
	fprintf(out, "%s%s", event->name, event->unsupported ? "=unsupported" : "");
	vec_each(encoding, &event->encodings) {
		const struct perf_event_attr *attr = &encoding->attr;

		fprintf(out, "=%u:%llx", attr->type, attr->config);
		if (attr->config1)
			fprintf(out, ":%llx", attr->config1);
		fprintf(out, "%s%s", attr->exclude_user ? "-u" : "",
			attr->exclude_kernel ? "-k" : "");
	}
}

/* Events read "NAME=TYPE:CONFIG[:CONFIG1][-u][-k]", with one "=..." for each PMU. */
static void expect(struct bench *bench, const char *text, const char *expected)
{
	char got[1024] = "";
	FILE *out = fmemopen(got, sizeof(got), "w");

	first(bench, text);
	vec_each(group, &bench->list) {
		fprintf(out, "%s%s", group == bench->list.at ? "" : " ", group->braced ? "{" : "");
		vec_each(event, &group->events) {
			fputs(event == group->events.at ? "" : " ", out);
			print_event(out, event);
		}
		fputs(group->braced ? "}" : "", out);
	}
	fclose(out);
	assert_string_equal(got, expected);
}

static void refuse(struct bench *bench, const char *text, const char *message)
{
	assert_int_equal(try(bench, text), -EINVAL);
	assert_true(bench->err.usage);
	assert_null(strchr(bench->err.text, '\n'));
	if (!strstr(bench->err.text, message))
		fail_msg("%.60s: %s", text, bench->err.text);
}

static struct counter_needs needs(struct bench *bench, const char *text)
{
	return first(bench, text)->encodings.at[0].needs;
}

TEST(generic_names_need_no_catalogue)
{
	struct bench b = bench_on(MODEL_SAPPHIRE);

	b.machine->paths.catalog = "/nonexistent";
	expect(&b, " CPU-Clock ,\tcs,,faults,cycles,Branches,\r\n",
	       "CPU-Clock=1:0 cs=1:3 faults=1:2 cycles=0:0 Branches=0:4");
	expect(&b, "L1-dcache-load-misses,l1d-miss-write,LLC-prefetches,itlb",
	       "L1-dcache-load-misses=3:10000 l1d-miss-write=3:10100 LLC-prefetches=3:202 "
	       "itlb=3:4");
	assert_string_equal(first(&b, "task-clock")->unit, "ns");
	assert_int_equal(first(&b, "Duration_Time")->kind, EVENT_DURATION);
	assert_int_equal(first(&b, "io-pressure")->stat, CGROUP_IO_PRESSURE);
	refuse(&b, "loads.near", "/nonexistent is no event catalogue");
	bench_free(&b);
}

TEST(terms_and_raw_codes)
{
	struct bench b = bench_on(MODEL_SAPPHIRE);

	expect(&b, "r1A8,cpu/r0x3c/,slots,MSR/TSC/",
	       "r1A8=4:1a8 cpu/r0x3c/=4:3c slots=4:400 MSR/TSC/=9:0");
	expect(&b, "cpu/event=0xd1, umask = 2,edge,period=9,name='a, b/c'/k", "a, b/c=4:402d1-u");
	expect(&b, "cpu/umask=1,cache-misses/", "cpu/umask=1,cache-misses/=4:12e");
	expect(&b, "faults/name=f/,1/config=2,name=g/,0/config=1,name=h/,77/config=1,name=i/",
	       "f=1:2 g=1:2 h=0:1 i=unsupported");
	bench_free(&b);
}

TEST(modifiers_and_groups)
{
	struct bench b = bench_on(MODEL_SAPPHIRE);

	expect(&b, "cs:U,{ cycles:k, faults, cpu/slots/ } :uW",
	       "cs:U=1:3-k {cycles:ku=0:0 faults:u=1:2-k cpu/slots/u=4:400-k}");
	assert_true(b.list.at[1].weak);
	assert_true(first(&b, "{cycles,branches}:D")->encodings.at[0].attr.pinned);
	assert_false(b.list.at[0].events.at[1].encodings.at[0].attr.pinned);
	assert_true(first(&b, "cycles:H")->encodings.at[0].attr.exclude_guest);
	assert_int_equal(first(&b, "cycles:pp")->encodings.at[0].attr.precise_ip, 2);
	assert_non_null(first(&b, "cpu-clock:u")->caveat);
	expect(&b, "dclk:u,loads.near:R", "dclk:u=unsupported loads.near:R=unsupported");
	bench_free(&b);
}

TEST(roles_follow_meaning)
{
	struct bench b = bench_on(MODEL_SAPPHIRE);

	assert_int_equal(first(&b, "r3c")->role, ROLE_CYCLES);
	assert_int_equal(first(&b, "inst_retired.any")->role, ROLE_INSTRUCTIONS);
	assert_int_equal(first(&b, "software/config=1/")->role, ROLE_CLOCK);
	assert_int_equal(first(&b, "cycles:u")->role, ROLE_OTHER);
	assert_int_equal(first(&b, "cpu/event=0x3c,cmask=1/")->role, ROLE_OTHER);
	bench_free(&b);
}

TEST(mistakes_get_one_line)
{
	static const char *const cases[][2] = {
		{ "cs,cylces", "unknown event 'cylces'; did you mean 'cycles'?" },
		{ "loads.naer:u", "did you mean 'LOADS.NEAR'?" },
		{ "unc_m_raeds", "did you mean 'UNC_M_READS'?" },
		{ "read", "unknown event" },
		{ "iTLB-stores", "unknown event" },
		{ "cpu/slost/", "the PMU cpu has no event 'slost'; did you mean 'slots'?" },
		{ "cpu/umsak=1/", "did you mean 'umask'?" },
		{ "cpu/event=0x100/", "the most on cpu is 0xff" },
		{ "cpu/event=ten/", "write a 64-bit number" },
		{ "cpu/event=/", "is no term" },
		{ "cpu//", "names no event" },
		{ "cpu/event=1", "lacks its closing '/'" },
		{ "mrs/tsc/", "did you mean 'msr'?" },
		{ "cycles:x", "unknown modifier 'x'" },
		{ "{cs}:x", "unknown modifier 'x'" },
		{ "cs faults", "separated by commas" },
		{ "{cs", "lacks its closing '}'" },
		{ "cs}", "closes no group" },
		{ "{cs,{faults}}", "do not nest" },
		{ "{cs}faults", "a comma is missing" },
		{ "{}", "has no events" },
		{ " , ", "is empty" },
	};
	struct bench b = bench_on(MODEL_SAPPHIRE);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		refuse(&b, cases[i][0], cases[i][1]);
	bench_free(&b);
}

TEST(limits)
{
	struct bench b = bench_on(MODEL_SAPPHIRE);
	char text[3 * (EVENT_LIST_MAX + 1) + 1] = "";

	for (size_t i = 0; i <= EVENT_LIST_MAX; i++)
		snprintf(text + 3 * i, 4, "cs,");
	refuse(&b, text, "at most 4096 events");
	assert_int_equal(try(&b, text + 3), 0);
	assert_int_equal(b.list.len, EVENT_LIST_MAX);
	snprintf(text, sizeof(text), "cs/name=%0*d/", EVENT_TEXT_MAX - 9, 0);
	assert_int_equal(try(&b, text), 0);
	snprintf(text, sizeof(text), "cs/name=%0*d/", EVENT_TEXT_MAX - 8, 0);
	refuse(&b, text, "longer than 1024 bytes");
	bench_free(&b);
}

TEST(hardware_names_are_valid_without_a_pmu)
{
	struct bench b = bench_on(MODEL_NO_PMU);

	first(&b, "cycles,r3c,LLC-loads,slots,cpu/event=1/,loads.near,uncore_imc/x/"
		  ",BR_INST_RETIRED:COND");
	vec_each(group, &b.list)
		assert_string_equal(group->events.at[0].unsupported,
				    "this machine has no hardware PMU");
	refuse(&b, "cyclez", "did you mean 'cycles'?");
	bench_free(&b);
}

TEST(vendor_names)
{
	struct bench b = bench_on(MODEL_SAPPHIRE);
	const struct event *slots;

	expect(&b, "loads.near,stalls.deep,stalls.deep/cmask=1/,far.reads,slow.loads,fetch.late",
	       "loads.near=4:1d1 stalls.deep=4:c8004a3 stalls.deep/cmask=1/=4:18004a3 "
	       "far.reads=4:12a:10001 slow.loads=4:1cd:80 fetch.late=4:1c6:11");
	assert_non_null(strstr(first(&b, "stalls.either_thread")->unsupported, "no term 'any'"));
	assert_non_null(strstr(first(&b, "unc_cha_ticks")->unsupported, "uncore_cha"));
	expect(&b, "br_inst_retired:cond:c=2:u", "br_inst_retired:cond:c=2:u=4:20011c4-k");
	/* Debian 12's libpfm4 leaves out its event code, and Debian 13's has it. */
	slots = first(&b, "TOPDOWN:BAD_SPEC_SLOTS");
	assert_int_equal(slots->encodings.at[0].attr.config, slots->caveat ? 0x400 : 0x4a4);
	assert_int_not_equal(try(&b, "skl::INST_RETIRED:ANY_P"), 0);
	assert_null(getenv("LIBPFM_ENCODE_INACTIVE"));
	bench_free(&b);
}

TEST(intel_counter_needs)
{
	struct bench b = bench_on(MODEL_SAPPHIRE);

	assert_int_equal(needs(&b, "instructions").fixed, 1);
	assert_int_equal(needs(&b, "inst_retired.any").general, ANY_COUNTER);
	assert_int_equal(needs(&b, "cpu_clk_unhalted.ref_tsc").fixed, 4);
	assert_int_equal(needs(&b, "ref-cycles").general, 0);
	assert_int_equal(needs(&b, "r400").topdown, TOPDOWN_SLOTS);
	assert_int_equal(needs(&b, "topdown-mem-bound").topdown, TOPDOWN_MEMBER);
	assert_int_equal(needs(&b, "stalls.deep").general, 4);
	assert_int_equal(needs(&b, "r1d1").general, 0xf);
	assert_int_equal(needs(&b, "r80d1").general, 0x3);
	assert_true(needs(&b, "r99").guessed);
	assert_int_equal(needs(&b, "far.reads").shared, SHARED_OFFCORE);
	assert_int_equal(needs(&b, "slow.loads").shared, SHARED_LATENCY);
	assert_int_equal(needs(&b, "fetch.late").shared, SHARED_FRONTEND);
	assert_true(needs(&b, "slow.loads").taken_alone);
	assert_int_not_equal(needs(&b, "LLC-loads").shared_value,
			     needs(&b, "LLC-load-misses").shared_value);
	bench_free(&b);
}

TEST(uncore_names_span_boxes)
{
	struct bench b = bench_on(MODEL_SAPPHIRE);

	put_box(&b, "uncore_imc_1", "31");
	put_box(&b, "uncore_imc_10", "40");
	put_box(&b, "uncore_m2m_0", "50");
	expect(&b, "imc/reads/,imc_1/reads/,uncore_imc_1*/event=1/,dclk",
	       "imc/reads/=31:304=40:304 imc_1/reads/=31:304 uncore_imc_1*/event=1/=31:1=40:1 "
	       "dclk=20:10ff");
	assert_string_equal(b.list.at[0].events.at[0].unit, "MiB");
	assert_true(b.list.at[0].events.at[0].scale == 0.25);
	expect(&b, "unc_m_reads", "unc_m_reads=31:cf05=40:cf05");
	assert_int_equal(b.list.at[0].events.at[0].kind, EVENT_UNCORE);
	assert_true(b.list.at[0].events.at[0].scale == 64);
	refuse(&b, "reads", "on both uncore_imc_1 and uncore_m2m_0");
	bench_free(&b);
}

TEST(hybrid_cpus_encode_for_each_core)
{
	struct bench b = bench_on(MODEL_HYBRID);
	struct event event;

	expect(&b, "cycles,loads.near,big.only,cpu_atom/branches/",
	       "cycles=0:a00000000=0:400000000 loads.near=10:234=4:1d1 big.only=4:77 "
	       "cpu_atom/branches/=0:a00000004");
	assert_int_equal(needs(&b, "topdown-retiring").topdown, TOPDOWN_NONE);
	assert_int_equal(first(&b, "cpu_atom/cycles/")->role, ROLE_OTHER);
	assert_int_equal(
		resolve_event(b.resolver, "loads.near@cmask=1@u", "cpu_core", &event, &b.err), 0);
	assert_int_equal(event.encodings.len, 1);
	assert_int_equal(event.encodings.at[0].attr.config, 0x10001d1);
	event_free(&event);
	assert_int_equal(resolve_event(b.resolver, "nothing", NULL, &event, &b.err), -ENOENT);
	assert_int_equal(resolve_event(b.resolver, "big.only", "cpu_core", &event, &b.err), 0);
	assert_null(event.unsupported);
	event_free(&event);
	assert_true(resolve_event(b.resolver, "big.only", "cpu_atom", &event, &b.err) ||
		    event.unsupported);
	event_free(&event);
	bench_free(&b);
}

TEST(amd_codes_are_split)
{
	struct bench b = bench_on(MODEL_ZEN4);

	expect(&b, "wide_code.all,RETIRED_INSTRUCTIONS",
	       "wide_code.all=4:100001ea0 RETIRED_INSTRUCTIONS=4:c0");
	assert_true(needs(&b, "flops.all").pair);
	assert_false(needs(&b, "cpu/event=0x103/").pair);
	bench_free(&b);
}

TEST(each_arm_core_has_its_own_model)
{
	struct bench b = bench_on(MODEL_NEOVERSE);

	b.machine->paths.cpuid = NULL;
	put(&b, PMUS "armv8/cpus", "0-3");
	put(&b, PMUS "armv8_little/cpus", "4-7");
	put(&b, PMUS "armv8_little/type", "11");
	put(&b, PMUS "armv8_little/format/event", "config:0-15");
	put(&b, "devices/system/cpu/cpu0/regs/identification/midr_el1", "0x00000000410fd4f1");
	put(&b, "devices/system/cpu/cpu4/regs/identification/midr_el1", "0x00000000412fd050");
	expect(&b, "own,r8", "own=8:4001=11:c1 r8=8:8=11:8");
	assert_int_equal(needs(&b, "cpu_cycles").fixed, 1);
	bench_free(&b);
}

TEST(tracepoints)
{
	struct bench b = bench_on(MODEL_NO_PMU);

	assert_int_equal(try(&b, "sched:wake"), -ENODEV);
	put(&b, "kernel/tracing/events/enable", "0");
	put(&b, "kernel/tracing/events/sched/enable", "0");
	put(&b, "kernel/tracing/events/sched/wake/id", "17\n");
	put(&b, "kernel/tracing/events/sched/wait/id", "18\n");
	expect(&b, "SCHED:Wake,*:wa*:k,{sched:*}",
	       "SCHED:Wake=2:11 sched:wait:k=2:12-u sched:wake:k=2:11-u {sched:wait=2:12 "
	       "sched:wake=2:11}");
	refuse(&b, "sched:waek", "did you mean 'sched:wake'?");
	refuse(&b, "sched:enable", "unknown event");
	refuse(&b, "sched:*/name=x/", "one name to 2 tracepoints");
	bench_free(&b);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(generic_names_need_no_catalogue),
		cmocka_unit_test(terms_and_raw_codes),
		cmocka_unit_test(modifiers_and_groups),
		cmocka_unit_test(roles_follow_meaning),
		cmocka_unit_test(mistakes_get_one_line),
		cmocka_unit_test(limits),
		cmocka_unit_test(hardware_names_are_valid_without_a_pmu),
		cmocka_unit_test(vendor_names),
		cmocka_unit_test(intel_counter_needs),
		cmocka_unit_test(uncore_names_span_boxes),
		cmocka_unit_test(hybrid_cpus_encode_for_each_core),
		cmocka_unit_test(amd_codes_are_split),
		cmocka_unit_test(each_arm_core_has_its_own_model),
		cmocka_unit_test(tracepoints),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
