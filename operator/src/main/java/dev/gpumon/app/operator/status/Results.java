package dev.gpumon.app.operator.status;

import dev.gpumon.api.nodereport.CheckResult;
import dev.gpumon.api.settings.Settings;
import dev.gpumon.fleet.Fleet;
import dev.gpumon.health.operator.NodePlan;
import dev.gpumon.reconcile.ApplyOutcome;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.Plan;
import dev.gpumon.reconcile.Result;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** What all parts came to in one reconcile. */
public record Results(
    Result<Installed> install,
    Result<Applied> exporter,
    Result<Fleet> fleet,
    Result<List<CheckResult>> cluster,
    Result<NodePlan> actions,
    List<Followed> followers) {

  /** What a part with a pace of its own last came to, and the conditions that it may set. */
  public record Followed(
      String part, List<String> conditions, Result<List<ConditionUpdate>> result) {}

  /** A plan, and what came of its writes. */
  public record Applied(Plan plan, ApplyOutcome outcome) {}

  public record Installed(Settings settings, Applied applied) {}

  public static Results failed(String cause) {
    return new Results(
        new Result.Failed<>(cause),
        new Result.Failed<>(cause),
        new Result.Failed<>(cause),
        new Result.Failed<>(cause),
        new Result.Failed<>(cause),
        List.of());
  }

  /** By their names in gpumon_part_up. */
  public Map<String, Result<?>> byPart() {
    Map<String, Result<?>> parts =
        new TreeMap<>(
            Map.of(
                "install",
                install,
                "exporter",
                exporter,
                "fleet",
                fleet,
                "cluster",
                cluster,
                "actions",
                actions));
    followers.forEach(each -> parts.put(each.part(), each.result()));
    return parts;
  }

  /** The parts that write, as far as they ran. */
  public Stream<Applied> applied() {
    return Stream.concat(
        exporter.known().stream(), install.known().map(Installed::applied).stream());
  }

  /** Why a part or a write failed, if one did. */
  public List<String> failures() {
    return Stream.concat(
            byPart().entrySet().stream()
                .flatMap(
                    part ->
                        part.getValue() instanceof Result.Failed<?> failed
                            ? Stream.of(part.getKey() + ": " + failed.cause())
                            : Stream.empty()),
            applied()
                .flatMap(each -> each.outcome().failures().stream())
                .map(ApplyOutcome.Failure::message))
        .toList();
  }
}
