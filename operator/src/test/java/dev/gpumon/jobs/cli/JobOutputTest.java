package dev.gpumon.jobs.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.terminal.Format;
import dev.gpumon.base.terminal.Table;
import dev.gpumon.jobs.operator.JobScene;
import dev.gpumon.testing.CommandRun;
import org.junit.jupiter.api.Test;

/** What gpumon job prints. */
class JobOutputTest {
  private static final JobView JOB = JobView.of(JobScene.troubledJob("pretrain"));

  @Test
  void theTextOfATroubledJobFitsAndSaysWhatToTry() {
    String text = CommandRun.printed(Format.TEXT, new JobText(JOB)::print).out();

    assertThat(text.lines()).allMatch(line -> line.length() <= Table.WIDTH);
    assertThat(text)
        .isEqualTo(
"""
JobSet/pretrain in ml failed after 1h44m.

Held       24 H100 on 3 nodes: 41.7 GPU hours, 125 USD, 25 kWh.
Start      It waited 3m for a node. Its containers ran 5s later. Its first GPU work came 3m55s after that.
Work       Its GPUs were busy 68% of the time. It left 13.5 GPU hours unused.
Memory     The fullest GPU used up to 60 of 80 GiB.
End        Pod train-0 failed with exit code 1.
Timeline   ▁█████▄▁▁▁▆████▆▁▁▄████████
           Each bar is 4m, from 2027-01-01 12:00 to 2027-01-01 13:44 UTC. A full bar is 100% busy.

- After 1h44m, node gpu-2 had a fault under pod train-2: GPU 1 fell off the bus (XID 79). The job failed 20s later.
  That is a fault of the hardware, and not of the job. Run the job again from its last checkpoint, on another node.
- GPU 3 of node gpu-1 (pod train-1) was slowed by heat for 22m, to 71% of the others' clock.
  Ask the administrator to check that node's cooling. Until then, keep the job off it.
- It paused 2 times, for 26m in all.
  Checkpoints, evaluation and slow data all look like this. Find those times in its log, to see which it was.
""");
  }

  @Test
  void theJsonHasTheFiguresAndTheNotes() {
    JsonNode json = Kube.SERIALIZATION.unmarshal(JobJson.of(JOB).toString(), JsonNode.class);

    assertThat(json.get("phase").asText()).isEqualTo("Failed");
    assertThat(json.get("gpuHours").asDouble()).isEqualTo(41.733);
    assertThat(json.get("notes").findValuesAsText("kind"))
        .containsExactly("HardwareFault", "SlowedByHeat", "Paused");
    assertThat(json.at("/incidents/0/time").asText()).isEqualTo("2027-01-01T13:44:00Z");
    assertThat(json.at("/ranks/count").asInt()).isEqualTo(24);
  }

  @Test
  void aTenantsTextStaysTextOnThePageAndTheTerminal() {
    JobView job = JobView.of(JobScene.troubledJob("<b>${title}\033[2J"));

    assertThat(CommandRun.printed(Format.HTML, new JobPage(job)::print).out())
        .contains("&lt;b&gt;${title}?")
        .doesNotContain("<b>$", "\033");
    assertThat(CommandRun.printed(Format.TEXT, new JobText(job)::print).out())
        .doesNotContain("\033");
    assertThat(job.name()).matches("b-title-2j-[0-9a-f]{10}");
  }
}
