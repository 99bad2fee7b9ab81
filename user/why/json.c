/* A line of JSON for each service that was asked about. */
#include "render/json.h"

#include "findings/answer.h"
#include "why/formats.h"
#include "why/marks.h"

static json_t *path_json(const struct service *service)
{
	return json_text(service ? service->path : NULL);
}

static json_t *time_json(uint64_t wall_ns)
{
	return json_string_nocheck(time_rfc3339(wall_ns).text);
}

static json_t *finding_json(const struct finding *finding)
{
	json_t *object = json_object(), *via = json_array();

	for (size_t i = 0; i < finding->via_len; i++)
		json_array_append_new(via, path_json(finding->via[i]));
	json_put(object, "since", time_json(finding->since_ns));
	json_put(object, "until", time_json(finding->until_ns));
	json_put(object, "reason", json_string_nocheck(trouble_info(finding->trouble)->name));
	json_put(object, "where", path_json(finding->where));
	json_put(object, "via", via);
	json_put(object, "culprit", path_json(finding->culprit));
	json_put(object, "lost", json_integer((json_int_t)finding->lost_ns));
	json_put(object, "standing", json_boolean(finding->is_standing));
	json_put(object, "text", json_text(finding->text));
	json_put(object, "advice", json_text(finding->advice));
	json_put(object, "next", json_text(finding->next));
	return object;
}

static json_t *events_json(const struct subject *subject)
{
	json_t *events = json_array();

	vec_each(mark, &subject->marks) {
		char *text = mark_text(mark);

		json_array_append_new(events, json_pack("{sosossss}", "since",
							time_json(mark->step->start_ns), "until",
							time_json(mark->step->end_ns), "kind",
							mark_kind(mark), "text", text));
		free(text);
	}
	return events;
}

static json_t *subject_json(const struct answer *answer, const struct subject *subject,
			    size_t limit)
{
	json_t *object = json_object(), *findings = json_array(), *unmeasured = json_array();
	struct strings all = { 0 };

	for (size_t i = 0; i < MIN(subject->findings.len, limit); i++)
		json_array_append_new(findings, finding_json(&subject->findings.at[i]));
	if (subject->total.is_left_out)
		answer_events(&all);
	vec_each(event, all.len ? &all : &answer->unmeasured)
		json_array_append_new(unmeasured, json_text(*event));
	strings_free(&all);
	json_put(object, "timestamp", time_json(answer->end_ns));
	json_put(object, "seconds", json_number(answer->elapsed_ns / NS_PER_SEC));
	json_put(object, "cgroup", path_json(subject->service));
	json_put(object, "labels", json_labels(&subject->service->labels));
	json_put(object, "compared", json_boolean(subject->was_compared));
	json_put(object, "unmeasured", unmeasured);
	json_put(object, "findings", findings);
	json_put(object, "events", events_json(subject));
	return object;
}

void render_why_json(const struct output *output, const struct answer *answer,
		     const struct why_style *style)
{
	vec_each(subject, &answer->subjects)
		json_write_line(output->file,
				subject_json(answer, subject, style->limit ?: SIZE_MAX));
}
