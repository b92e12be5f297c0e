package dev.gpumon.fleet;

import static dev.gpumon.support.Wire.object;
import static dev.gpumon.support.Wire.text;

import dev.gpumon.support.Wire;

/**
 * The numbers of the fields that a {@link Census} reads, as in Kubernetes' generated.proto. They
 * never change.
 */
public final class BuiltInKinds {
  private static final Wire METADATA =
      object(
          1,
          "metadata",
          text(1, "name"),
          text(3, "namespace"),
          text(5, "uid"),
          text(6, "resourceVersion"),
          Wire.of(8, "creationTimestamp", Wire.Type.TIME),
          Wire.of(9, "deletionTimestamp", Wire.Type.TIME),
          Wire.of(11, "labels", Wire.Type.TEXTS),
          Wire.of(12, "annotations", Wire.Type.TEXTS),
          object(17, "managedFields", text(1, "manager"), Wire.of(7, "fieldsV1", Wire.Type.JSON))
              .list());

  private static final Wire[] CONDITION = {
    text(1, "type"), text(2, "status"), text(5, "reason"), text(6, "message")
  };

  private static final Wire[] CONTAINER_STATE = {
    object(1, "waiting", text(1, "reason"), text(2, "message")),
    object(2, "running"),
    object(
        3,
        "terminated",
        Wire.of(1, "exitCode", Wire.Type.NUMBER),
        text(3, "reason"),
        text(4, "message"))
  };

  private static final Wire TERMS =
      object(1, "nodeSelectorTerms", object(2, "matchFields", text(3, "values").list()).list())
          .list();

  public static final Wire NODE =
      object(
          0,
          "Node",
          METADATA,
          object(2, "spec", Wire.of(4, "unschedulable", Wire.Type.FLAG)),
          object(
              3,
              "status",
              Wire.of(1, "capacity", Wire.Type.QUANTITIES),
              object(4, "conditions", CONDITION).list()));

  public static final Wire POD =
      object(
          0,
          "Pod",
          METADATA,
          object(
              2,
              "spec",
              text(10, "nodeName"),
              object(
                  18,
                  "affinity",
                  object(
                      1,
                      "nodeAffinity",
                      object(1, "requiredDuringSchedulingIgnoredDuringExecution", TERMS)))),
          object(
              3,
              "status",
              text(1, "phase"),
              object(2, "conditions", CONDITION).list(),
              text(3, "message"),
              text(4, "reason"),
              object(
                      8,
                      "containerStatuses",
                      object(2, "state", CONTAINER_STATE),
                      object(3, "lastState", CONTAINER_STATE))
                  .list()));

  private BuiltInKinds() {}
}
