package dev.gpumon.jobs.operator;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.jobreport.JobDay;
import dev.gpumon.api.jobreport.JobIncident;
import dev.gpumon.api.jobreport.JobPhase;
import dev.gpumon.api.jobreport.JobStatus.Note;
import dev.gpumon.api.jobreport.PodExit;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.Durations;
import dev.gpumon.jobs.JobDays;
import dev.gpumon.jobs.JobWords;
import java.time.Duration;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Writes the notes on what hit a job. They say "after" and never "because", since only the order of
 * events is known. Pure.
 */
final class IncidentNotes {
  /** A failure that comes later than this may have nothing to do with the incident. */
  private static final Duration SOON = Duration.ofMinutes(15);

  /** A log's time and a container's come from different sources, and are in whole seconds. */
  private static final Duration INEXACT = Duration.ofSeconds(5);

  private IncidentNotes() {}

  static Stream<Note> of(JobDay job, JobPhase phase) {
    Optional<PodExit> failure =
        JobDays.exit(job, JobPhase.Failed).filter(exit -> phase == JobPhase.Failed);
    return job.incidents().stream().map(incident -> note(incident, job, failure));
  }

  private static Note note(JobIncident incident, JobDay job, Optional<PodExit> failure) {
    String when = "After " + JobWords.between(job.times().scheduled(), incident.time()) + ", ";
    String then = failure.map(exit -> thenFailed(incident, exit)).orElse("");
    String place =
        JobWords.place(
            incident.gpu() == null ? "a GPU" : "GPU " + incident.gpu(),
            incident.node(),
            incident.pod());
    int code = requireNonNullElse(incident.code(), 0);
    return switch (incident.kind()) {
      case JobIncident.XID ->
          new Note(
              "Xid",
              when + place + " logged " + JobWords.xid(code) + "." + then,
              JobWords.xidAdvice(code));
      case JobIncident.FAULT ->
          new Note(
              "HardwareFault",
              when
                  + "node "
                  + incident.node()
                  + " had a fault under pod "
                  + incident.pod()
                  + ": "
                  + Text.firstSentence(requireNonNullElse(incident.message(), ""))
                  + then,
              "That is a fault of the hardware, and not of the job. Run the job again from its last"
                  + " checkpoint, on another node.");
      default ->
          new Note(
              "OutOfMemory",
              when
                  + "a container of pod "
                  + incident.pod()
                  + " was killed for using too much of the node's memory.",
              "Raise that container's memory limit, or use fewer data loaders. This is not the"
                  + " GPU's memory.");
    };
  }

  private static String thenFailed(JobIncident incident, PodExit failure) {
    Duration later = Duration.between(incident.time(), failure.time());
    if (later.compareTo(SOON) > 0 || later.plus(INEXACT).isNegative()) {
      return "";
    }
    return later.compareTo(INEXACT) < 0
        ? " The job failed at that moment."
        : " The job failed " + Durations.precise(later) + " later.";
  }
}
