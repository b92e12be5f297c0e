package dev.gpumon.jobs.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.terminal.Format;
import dev.gpumon.base.terminal.Table;
import dev.gpumon.jobs.operator.JobScene;
import dev.gpumon.testing.CommandRun;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** What gpumon job prints. The manual shows the same text. */
class JobOutputTest {
  private static final JobView JOB = JobView.of(JobScene.troubledJob("pretrain"));

  @Test
  void theManualShowsTheTextOfATroubledJob() throws IOException {
    String text = CommandRun.printed(Format.TEXT, new JobText(JOB)::print).out();

    assertThat(text.lines()).allMatch(line -> line.length() <= Table.WIDTH);
    assertThat(Files.readString(Path.of("docs/jobs.md")))
        .contains("$ gpumon job pretrain -n ml\n" + text + "```");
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
