package dev.gpumon.exporter.operator;

import dev.gpumon.api.MetricsConfigMaps;
import dev.gpumon.api.Names;
import dev.gpumon.reconcile.ClusterPolicy;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.Step;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * The rules for writing {@code spec.dcgmExporter.config.name}, the one field of the ClusterPolicy
 * that we own. We never fight another tool for it, and we put it back when we leave.
 */
record PolicyField(ClusterPolicy policy, FieldTakeover takeover) {
  /** What a user of the mode ConfigMapOnly puts in the ClusterPolicy's source. */
  static final String FIXED_NAME_YAML =
      "dcgmExporter: {config: {name: " + MetricsConfigMaps.FIXED_NAME + "}}";

  /**
   * Says why we may not change the field. It is empty if we may.
   *
   * @param force whether the spec's conflictPolicy is Force
   */
  Optional<ConditionUpdate> conflict(boolean force) {
    if (policy.namesOurChoice() && (force || policy.otherOwners().isEmpty())) {
      return Optional.empty();
    }
    if (!policy.namesOurChoice() && takeover.alreadyOverwritten()) {
      return Optional.of(reverted());
    }
    String current = policy.configName();
    return force || current == null || current.isEmpty()
        ? Optional.empty()
        : Optional.of(setByAnotherTool());
  }

  /** The write that makes the field name this ConfigMap. Call it only if there is no conflict. */
  Step pointAt(String configMap) {
    boolean onlyOurs = policy.ownedByUs() && policy.otherOwners().isEmpty();
    // Server-side apply takes a value from another field manager only by force.
    boolean needsForce = policy.configName() != null && !onlyOurs;
    return new Step.SetConfig(policy, configMap, needsForce);
  }

  /**
   * The next write, if any, that puts the field back as it was found. Restoring a value takes two
   * passes: the first writes it, and the second gives up our ownership of the field.
   */
  Optional<Step> release(Predicate<String> configMapExists) {
    if (!policy.ownedByUs()) {
      return Optional.empty();
    }
    if (!policy.namesOurChoice()) {
      return Optional.of(new Step.Disown(policy));
    }
    // A name whose ConfigMap is gone would stop every exporter pod from starting.
    String original = takeover.original();
    boolean restorable =
        policy.otherOwners().isEmpty()
            && original != null
            && (original.isEmpty() || configMapExists.test(original));
    return Optional.of(new Step.SetConfig(policy, restorable ? original : null, false));
  }

  private ConditionUpdate reverted() {
    String what =
        policy.configName() == null
            ? policy.lastOtherManager() + " removed our " + describeField()
            : otherOwners()
                + " set "
                + describeField()
                + " back to \""
                + policy.configName()
                + "\"";
    return conflictCondition(
        "Reverted", what, " To try once more, change the annotation " + Names.RETRY + ".");
  }

  private ConditionUpdate setByAnotherTool() {
    return conflictCondition(
        "FieldConflict",
        otherOwners() + " set " + describeField() + " to \"" + policy.configName() + "\"",
        " Or set spec.exporter.conflictPolicy to Force, which keeps those fields, or the mode to"
            + " Unmanaged.");
  }

  private String otherOwners() {
    return policy.otherOwners().isEmpty()
        ? "Another tool"
        : String.join(" and ", policy.otherOwners());
  }

  private String describeField() {
    return ClusterPolicy.FIELD + " of " + policy.describe();
  }

  private static ConditionUpdate conflictCondition(String reason, String what, String moreAdvice) {
    return ExporterPlanner.notConfigured(
        reason,
        what
            + ". Remove the field from that tool's source. Or set spec.exporter.mode to"
            + " ConfigMapOnly, and put this in Git: "
            + FIXED_NAME_YAML
            + "."
            + moreAdvice);
  }
}
