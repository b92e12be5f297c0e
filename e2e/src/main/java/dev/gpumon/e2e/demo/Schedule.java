package dev.gpumon.e2e.demo;

import dev.gpumon.api.jobreport.JobPhase;
import dev.gpumon.e2e.demo.DemoJob.Load;
import dev.gpumon.e2e.demo.DemoJob.Use;
import dev.gpumon.e2e.harness.Workload;
import dev.gpumon.ledger.LedgerTime;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Random;

/**
 * What runs on the demo's fleet, and when. Every time is counted back from the demo's start, so
 * each run looks the same.
 *
 * <p>The named jobs are those that the manual shows. Seeded jobs fill the time before them.
 */
final class Schedule {
  /** The node whose card fell off the bus while the job named "segment" ran on it. */
  static final String FAULT_NODE = "h100-7";

  static final int FAULT_GPU = 3;
  static final Duration FAULT_LENGTH = Duration.ofMinutes(50);

  private record Team(
      String namespace, String kind, String job, List<String> projects, double utilization) {}

  private static final List<Team> TRAINERS =
      List.of(
          new Team("llm", "JobSet", "ablation", List.of("chat", "search"), 0.9),
          new Team("llm", "PyTorchJob", "distill", List.of("chat"), 0.85),
          new Team("vision", "PyTorchJob", "encoder", List.of("captions", "search"), 0.75),
          new Team("vision", "Notebook", "scratch", List.of("captions"), 0),
          new Team("speech", "JobSet", "vocoder", List.of("dictation", "captions"), 0.55));
  private static final Team SERVING =
      new Team("serving", "InferenceService", "rerank", List.of("search"), 0.4);
  private static final Team RESEARCH =
      new Team(Workload.NAMESPACE, "JobSet", "probe", List.of("search"), 0.6);

  final Instant now;

  /** Before the first of last month, so that all of that month can be billed. */
  final Instant begin;

  /** Jobs that start from this time on get reports. No job runs across this time. */
  final Instant recent;

  final Instant faultTime;
  final DemoJob waiting;
  private final List<DemoJob> named;

  Schedule(Instant now) {
    this.now = now;
    begin = LedgerTime.startOf(LedgerTime.dayOf(now).withDayOfMonth(1).minusMonths(1).minusDays(4));
    recent = ago("72h");
    faultTime = ago("5h").minusSeconds(20);
    waiting = running("speech", "JobSet/tts", "dictation", "", 8, "42m", steady(0, 0));
    named =
        List.of(
            running(
                "llm",
                "JobSet/pretrain",
                "chat",
                "h100-1 h100-2 h100-3",
                8,
                "41h",
                steady(0.96, 74)),
            running(
                "llm", "PyTorchJob/finetune", "chat", "h100-4 h100-5", 8, "3h", Schedule::hanging),
            new DemoJob(
                "vision",
                "JobSet/segment",
                "captions",
                List.of("h100-6", FAULT_NODE),
                8,
                ago("9h"),
                ago("5h"),
                JobPhase.Failed,
                Schedule::troubled),
            running("speech", "RayCluster/sweep", "dictation", "h100-6", 4, "4h", steady(0.34, 22)),
            running("speech", "JobSet/asr", "dictation", "h100-7", 6, "3h", steady(0.88, 61)),
            running(
                "vision", "Notebook/explore", "captions", "h100-8", 2, "54h", Schedule::forgotten),
            running("vision", "PyTorchJob/detect", "search", "h100-9", 4, "20h", steady(0.81, 48)),
            running(
                "serving",
                "LeaderWorkerSet/assistant",
                "chat",
                "l40s-1",
                4,
                "68h",
                steady(0.57, 43)),
            running(
                "serving",
                "InferenceService/embed",
                "search",
                "l40s-2",
                1,
                "68h",
                steady(0.06, 5)));
  }

  private DemoJob running(
      String namespace,
      String workload,
      String project,
      String nodes,
      int gpus,
      String age,
      Load load) {
    return new DemoJob(
        namespace,
        workload,
        project,
        List.of(nodes.split(" ")),
        gpus,
        ago(age),
        /* end= */ null,
        JobPhase.Running,
        load);
  }

  private Instant ago(String age) {
    return now.minus(Duration.parse("PT" + age));
  }

  private static Load steady(double utilization, int memoryGib) {
    return (minute, node, gpu) -> Use.working(utilization, memoryGib);
  }

  /** After two hours it waits in a collective: fully busy, at almost no power. */
  private static Use hanging(long minute, String node, int gpu) {
    return minute <= 126 ? Use.working(0.91, 66) : new Use(1, 66, 0.17, /* overheated= */ false);
  }

  /** It pauses for a checkpoint each hour, and one of its cards runs hot. */
  private static Use troubled(long minute, String node, int gpu) {
    if (minute % 60 > 40 && minute % 60 <= 48) {
      return Use.working(0, 58);
    }
    boolean hot = node.equals("h100-6") && gpu == 5 && minute > 130 && minute <= 154;
    return new Use(0.9, 58, 0.82, hot);
  }

  private static Use forgotten(long minute, String node, int gpu) {
    return Use.working(minute <= 120 ? 0.4 : 0, 31);
  }

  /** One node was cordoned for two days of last month, so that the bill has unavailable time. */
  boolean isCordoned(String node, Instant time) {
    long day = Duration.between(begin, time).toDays();
    return node.equals("h100-9") && (day == 14 || day == 15);
  }

  List<DemoJob> running() {
    return named.stream().filter(job -> job.end() == null).toList();
  }

  /** All jobs of a node, the latest first. */
  List<DemoJob> of(String node, int gpus) {
    List<DemoJob> jobs =
        new ArrayList<>(named.stream().filter(job -> job.nodes().contains(node)).toList());
    Instant until = jobs.stream().map(DemoJob::start).min(Comparator.naturalOrder()).orElse(now);
    var random = new Random(node.hashCode());
    while (until.isAfter(begin)) {
      Instant end = until.minus(Duration.ofHours(1L + random.nextInt(3)));
      Instant start = end.minus(Duration.ofHours(8L + random.nextInt(30)));
      boolean spansRecent = end.isAfter(recent) && start.isBefore(recent);
      until = spansRecent ? recent : start;
      if (!spansRecent) {
        jobs.add(filler(node, gpus, jobs.size(), start, end, random));
      }
    }
    jobs.sort(Comparator.comparing(DemoJob::start).reversed());
    return jobs;
  }

  private static DemoJob filler(
      String node, int gpus, int number, Instant start, Instant end, Random random) {
    Team team = teamFor(node, random);
    String name =
        "%s/%s-%s%d".formatted(team.kind(), team.job(), node.substring(node.length() - 1), number);
    boolean notebook = team.kind().equals("Notebook");
    return new DemoJob(
        team.namespace(),
        name,
        team.projects().get(random.nextInt(team.projects().size())),
        List.of(node),
        notebook ? 4 : gpus,
        start,
        end,
        notebook ? JobPhase.Stopped : JobPhase.Succeeded,
        notebook
            ? Schedule::forgotten
            : steady(team.utilization() + random.nextInt(8) / 100.0, 30 + random.nextInt(8)));
  }

  private static Team teamFor(String node, Random random) {
    if (node.startsWith("h100")) {
      return TRAINERS.get(random.nextInt(TRAINERS.size()));
    }
    return node.startsWith("l40s") ? SERVING : RESEARCH;
  }
}
