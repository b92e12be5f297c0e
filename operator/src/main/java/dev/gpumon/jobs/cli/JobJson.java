package dev.gpumon.jobs.cli;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.jobreport.GpuUse;
import dev.gpumon.api.jobreport.JobDay;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.jobs.JobDays;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.stream.DoubleStream;

/**
 * What {@code gpumon job -o json} prints: the job's row of {@code gpumon jobs}, and its details.
 */
final class JobJson {
  private JobJson() {}

  static ObjectNode of(JobView job) {
    JobDay total = job.total();
    JobDay.Times times = total.times();
    GpuUse use = total.use();
    var row = new JobColumns.Row(job.namespace(), job.name(), job.summary());
    var json =
        (ObjectNode) JobColumns.ofJobs(times.until(), /* wide= */ true).toJson(List.of(row)).get(0);
    json.put("nodes", total.extent().nodes())
        .put("kilowattHours", Math.round(job.kilowattHours() * 1000) / 1000.0)
        .put("created", times.created().toString())
        .put("containersStarted", Objects.toString(times.started(), null))
        .put("firstWork", Objects.toString(times.firstWork(), null))
        .put("utilization", JobColumns.value(use.activity().utilization()))
        .put("smActivity", JobColumns.value(use.activity().sm()))
        .put("tensorActivity", JobColumns.value(use.activity().tensor()))
        .put("peakMemoryBytes", use.peak() == null ? null : use.peak().usedBytes())
        .put("unseenSeconds", JobDays.unseen(times).toSeconds());
    json.set("notes", tree(job.notes()));
    json.set("pauses", tree(total.pauses()));
    json.set("incidents", tree(total.incidents()));
    json.set("exits", tree(total.exits()));
    ArrayNode slots =
        json.putObject("timeline")
            .put("start", Instant.ofEpochSecond(total.timeline().start()).toString())
            .put("stepSeconds", total.timeline().step())
            .putArray("utilization");
    DoubleStream.of(total.timeline().utilization())
        .forEach(each -> slots.add(Double.isNaN(each) ? null : Math.round(each * 100) / 100.0));
    ObjectNode ranks = json.putObject("ranks").put("count", total.ranks().count());
    ranks.set("spread", tree(total.ranks().spread()));
    ranks.set("listed", JobColumns.ofRanks().toJson(total.ranks().listed()));
    return json;
  }

  private static JsonNode tree(Object value) {
    return Kube.SERIALIZATION.convertValue(value, JsonNode.class);
  }
}
