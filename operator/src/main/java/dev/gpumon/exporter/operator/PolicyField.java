package dev.gpumon.exporter.operator;

import dev.gpumon.api.Names;
import dev.gpumon.reconcile.ClusterPolicy;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.Step;
import java.util.Optional;
import java.util.function.Predicate;

/** The one field of the ClusterPolicy that we write, and who else has a say in it. */
record PolicyField(ClusterPolicy policy, FieldTakeover ledger, boolean force) {
  /** Why we may not change it, if so. */
  Optional<ConditionUpdate> conflict() {
    String current = policy.configName();
    if (policy.namesOurChoice() && (force || policy.otherOwners().isEmpty())) {
      return Optional.empty();
    }
    if (ledger.reverted() && !policy.namesOurChoice()) {
      return Optional.of(
          refusal(
              "Reverted",
              current == null
                  ? policy.lastWriter() + " removed our " + subject()
                  : owners() + " set " + subject() + " back to \"" + current + "\"",
              " To try once more, change the annotation " + Names.RETRY + "."));
    }
    return force || current == null || current.isEmpty()
        ? Optional.empty()
        : Optional.of(
            refusal(
                "FieldConflict",
                owners() + " set " + subject() + " to \"" + current + "\"",
                " Or set spec.exporter.conflictPolicy to Force, which keeps those fields, or the"
                    + " mode to Unmanaged."));
  }

  Step pointAt(String name) {
    return new Step.SetConfig(
        policy,
        name,
        policy.configName() != null && !(policy.ownedByUs() && policy.otherOwners().isEmpty()));
  }

  /** The next write, if any, that puts the field back as it was found. */
  Optional<Step> release(Predicate<String> exists) {
    if (!policy.ownedByUs()) {
      return Optional.empty();
    }
    if (!policy.namesOurChoice()) {
      return Optional.of(new Step.Disown(policy));
    }
    // A name whose ConfigMap is gone would stop every exporter pod from starting.
    String original = ledger.original();
    boolean restorable =
        policy.otherOwners().isEmpty()
            && original != null
            && (original.isEmpty() || exists.test(original));
    return Optional.of(new Step.SetConfig(policy, restorable ? original : null, false));
  }

  private String owners() {
    return policy.otherOwners().isEmpty()
        ? "Another tool"
        : String.join(" and ", policy.otherOwners());
  }

  private String subject() {
    return ClusterPolicy.FIELD + " of " + policy.describe();
  }

  private static ConditionUpdate refusal(String reason, String what, String more) {
    return new ConditionUpdate(
        ExporterPlanner.CONFIGURED,
        false,
        reason,
        what
            + ". Remove the field from that tool's source. Or set spec.exporter.mode to"
            + " ConfigMapOnly, and put this in Git: "
            + ExporterPlanner.FOR_GIT
            + "."
            + more);
  }
}
