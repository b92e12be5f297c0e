package dev.gpumon.api.settings;

import dev.gpumon.api.monitoring.GpuMonitoringSpec;
import dev.gpumon.api.monitoring.GpuMonitoringSpec.ExemptionRule;
import dev.gpumon.api.monitoring.GpuMonitoringSpec.Expression;
import dev.gpumon.api.monitoring.GpuMonitoringSpec.Operator;
import dev.gpumon.api.monitoring.GpuMonitoringSpec.PodTarget;
import dev.gpumon.api.monitoring.GpuMonitoringSpec.Selector;
import dev.gpumon.api.monitoring.KeyRef;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.verdict.Exemption;
import dev.gpumon.verdict.Exemption.Requirement;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.format.DateTimeParseException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Checks the exemption rules of a spec, and turns them into the form that verdicts use. */
public final class Exemptions {
  private static final String FIELD = "spec.illegalProcesses.exemptions";
  private static final String A_NAME = "a name of lower-case letters, digits and dashes";

  private Exemptions() {}

  public static List<Exemption> of(@Nullable List<ExemptionRule> rules) {
    Map<String, Exemption> byName = new LinkedHashMap<>();
    for (ExemptionRule rule : SpecChecks.list(FIELD, rules, 64)) {
      String field = FIELD + "[" + byName.size() + "]";
      String name =
          SpecChecks.matching(field + ".name", rule.name(), GpuMonitoringSpec.NAME, A_NAME);
      var exemption =
          new Exemption(
              name,
              target(field, rule),
              expiry(field, rule.expires()),
              SpecChecks.labels(field + ".nodeSelector", rule.nodeSelector()));
      if (byName.put(name, exemption) != null) {
        throw new BadInputException(field + ".name: '" + name + "' is used twice");
      }
    }
    return List.copyOf(byName.values());
  }

  private static Exemption.Target target(String field, ExemptionRule rule) {
    if (rule.pod() != null && rule.host() == null) {
      return pods(field + ".pod", rule.pod());
    }
    if (rule.host() != null && rule.pod() == null) {
      return new Exemption.Unit(
          SpecChecks.matching(
              field + ".host.systemdUnit",
              rule.host().systemdUnit(),
              GpuMonitoringSpec.UNIT,
              "a unit name ending in .service or .scope"));
    }
    throw new BadInputException(field + ": set exactly one of pod and host");
  }

  private static Exemption.Pods pods(String field, PodTarget target) {
    return new Exemption.Pods(
        SpecChecks.matching(
            field + ".namespace", target.namespace(), GpuMonitoringSpec.NAME, A_NAME),
        requirements(field + ".selector", SpecChecks.orEmpty(target.selector(), Selector.class)),
        SpecChecks.matchingIfSet(field + ".name", target.name(), KeyRef.OBJECT, "a pod's name"),
        SpecChecks.matchingIfSet(
            field + ".workload",
            target.workload(),
            PodTarget.WORKLOAD,
            "a workload like Deployment/web"));
  }

  static List<Requirement> requirements(String field, Selector selector) {
    List<Requirement> requirements = new ArrayList<>();
    SpecChecks.labels(field + ".matchLabels", selector.matchLabels())
        .forEach((key, value) -> requirements.add(new Requirement(key, Set.of(value), false)));
    String expressions = field + ".matchExpressions";
    SpecChecks.list(expressions, selector.matchExpressions(), 16)
        .forEach(each -> requirements.add(requirement(expressions, each)));
    return requirements;
  }

  private static Requirement requirement(String field, Expression expression) {
    Operator operator = SpecChecks.required(field + ".operator", expression.operator());
    List<String> values = SpecChecks.list(field + ".values", expression.values(), 64);
    boolean needsValues = operator == Operator.IN || operator == Operator.NOT_IN;
    if (values.isEmpty() == needsValues) {
      throw new BadInputException(
          field + ": In and NotIn need values; Exists and DoesNotExist take none");
    }
    return new Requirement(
        SpecChecks.matching(
            field + ".key", expression.key(), GpuMonitoringSpec.LABEL_KEY, "a valid key"),
        Set.copyOf(values),
        operator == Operator.NOT_IN || operator == Operator.DOES_NOT_EXIST);
  }

  private static @Nullable Instant expiry(String field, @Nullable String text) {
    try {
      return text == null ? null : OffsetDateTime.parse(text).toInstant();
    } catch (DateTimeParseException e) {
      throw new BadInputException(
          field + ".expires: '" + text + "' is not a time like 2027-01-31T00:00:00Z", e);
    }
  }
}
