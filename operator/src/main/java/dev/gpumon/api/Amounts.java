package dev.gpumon.api;

import dev.gpumon.api.settings.SpecChecks;
import dev.gpumon.base.input.BadInputException;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.ResourceRequirements;
import io.fabric8.kubernetes.api.model.ResourceRequirementsBuilder;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Makes the requests and limits of the containers that the operator creates. */
public final class Amounts {
  private Amounts() {}

  public static ResourceRequirements memory(String request, String limit) {
    return new ResourceRequirementsBuilder()
        .addToRequests("cpu", new Quantity("20m"))
        .addToRequests("memory", new Quantity(request))
        .addToLimits("memory", new Quantity(limit))
        .build();
  }

  /**
   * Returns what the user wrote, after checking it. If that is nothing, returns this much memory.
   */
  public static ResourceRequirements of(
      String field, @Nullable ResourceRequirements written, String request, String limit) {
    if (written == null || written.equals(new ResourceRequirements())) {
      return memory(request, limit);
    }
    if (!written.getAdditionalProperties().isEmpty() || !written.getClaims().isEmpty()) {
      throw new BadInputException(field + ": only requests and limits can be set");
    }
    for (Map<String, Quantity> amounts : List.of(written.getRequests(), written.getLimits())) {
      amounts.forEach((resource, amount) -> check(field, resource, amount));
    }
    return written;
  }

  private static void check(String field, String resource, Quantity amount) {
    // A GPU limit on a DaemonSet would take one GPU from the users of every node.
    SpecChecks.matching(
        field, resource, "cpu|memory|ephemeral-storage", "cpu, memory or ephemeral-storage");
    SpecChecks.matching(
        field + "." + resource,
        amount.toString(),
        "[0-9]*\\.?[0-9]+([numkMGTPE]|[KMGTPE]i|[eE][0-9]{1,2})?",
        "a quantity like 100m or 256Mi");
  }
}
