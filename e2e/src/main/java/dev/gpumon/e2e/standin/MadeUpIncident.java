package dev.gpumon.e2e.standin;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.gpumon.api.card.Incident;
import dev.gpumon.api.card.MemoryCounters;
import dev.gpumon.base.Text;
import dev.gpumon.base.kube.Timestamps;
import dev.gpumon.health.Xid;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.UUID;

/** Incidents for a history that no agent has recorded. */
public final class MadeUpIncident {

  public static final String PART_NUMBER = "692-2G520-0200-000";
  public static final String VBIOS = "96.00.74.00.01";

  private MadeUpIncident() {}

  /** An XID on an H100 that hit one job, and that a reboot ended. */
  public static Incident of(
      String node, String uuid, int index, int xid, Instant start, Duration length) {
    var card =
        new Incident.Hardware(
            uuid, index, "", MadeUpFleet.MODEL, "580.1", serial(uuid), PART_NUMBER, VBIOS);
    return of(node, card, xid, start, length);
  }

  /** An incident on the given card, whose slot follows from its index. */
  public static Incident of(
      String node, Incident.Hardware card, int xid, Instant start, Duration length) {
    String uuid = card.uuid();
    int index = requireNonNull(card.index());
    String time = Timestamps.format(start);
    String id = Text.hash(uuid + time);
    String slot = "0000:%02x:00".formatted(0x1a + index);
    String meaning = Xid.of(xid).meaning();
    return new Incident(
        id,
        node,
        time,
        UUID.nameUUIDFromBytes(id.getBytes(UTF_8)).toString(),
        new Incident.Hardware(
            uuid,
            index,
            slot + ".0",
            card.model(),
            card.driverVersion(),
            card.serial(),
            card.partNumber(),
            card.vbios()),
        List.of(
            new Incident.Symptom(
                id,
                "Xid" + xid + "@" + uuid,
                "Xid",
                xid,
                "Reboot",
                "GPU %d reported XID %d (%s).".formatted(index, xid, meaning),
                "NVRM: Xid (PCI:%s): %d, %s".formatted(slot, xid, meaning))),
        /* jobsHit= */ 1,
        new Incident.Loss(1, time, 0),
        new MemoryCounters(2L, 0L, 1L, null, 0L, 0L),
        Incident.End.of(start.plus(length), "Reboot", -1));
  }

  public static String serial(String uuid) {
    return "165" + "%010d".formatted(Integer.toUnsignedLong(uuid.hashCode()));
  }
}
