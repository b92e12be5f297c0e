package dev.gpumon.health.cards;

import dev.gpumon.api.card.Incident;
import dev.gpumon.base.Text;
import dev.gpumon.base.kube.Timestamps;
import java.time.Instant;
import java.util.List;

/** Makes up incidents for tests. */
public final class Incidents {

  private Incidents() {}

  /** An XID of GPU 0 that a reboot ended; one that lasts if {@code end} is null. */
  public static Incident of(String node, String uuid, String cause, Instant start, Instant end) {
    String time = Timestamps.format(start);
    return new Incident(
        Text.hash(node + uuid + cause + start),
        node,
        time,
        "boot",
        new Incident.Hardware(
            uuid,
            0,
            "0000:3b:00.0",
            "NVIDIA H100 80GB HBM3",
            "580.1",
            "S-" + uuid,
            "692-2G520",
            "96.00.74"),
        List.of(
            new Incident.Symptom(
                "f",
                "key",
                cause,
                null,
                cause.equals("NvLink") ? null : "Reboot",
                "GPU 0 had " + cause + ".",
                null)),
        1,
        new Incident.Loss(1, time, 0),
        null,
        end == null ? null : Incident.End.of(end, "Reboot", -1));
  }
}
