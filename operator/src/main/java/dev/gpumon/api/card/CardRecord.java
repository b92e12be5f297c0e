package dev.gpumon.api.card;

import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.gpumon.base.Text;
import io.fabric8.generator.annotation.Size;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The spec of a GpuCard. It has at least one incident. */
public record CardRecord(
    @JsonPropertyDescription("The oldest format whose readers can use it.") int version,
    @JsonPropertyDescription("The card's UUID. Absent in a node's record.") @Nullable String uuid,
    @JsonPropertyDescription("Its incidents, newest first.") @Size(max = MAX_INCIDENTS)
        List<Incident> incidents,
    @JsonPropertyDescription("The ids of those that many cards had together. They are no repeats.")
        @Size(max = MAX_INCIDENTS)
        List<String> shared,
    @JsonPropertyDescription(
            "The id of the incident that made it a repeat offender, until it is inspected.")
        @Nullable String heldFor,
    @JsonPropertyDescription("Each time that gpumon clear ended a hold.") @Size(max = MAX_INCIDENTS)
        List<Inspection> inspections) {

  public static final int FORMAT = 1;
  public static final int MAX_INCIDENTS = 40;

  /** The id of a repeat offender's fault is this, and then {@link #heldFor}. */
  public static final String HOLD_PREFIX = "repeat-";

  private static final int MAX_INCIDENT_CHARACTERS = 64_000;

  public record Inspection(
      @JsonPropertyDescription("The id of the incident that the card was held for.")
          String incident,
      @JsonPropertyDescription("When it was recorded.") String time,
      @JsonPropertyDescription("Who ran gpumon clear.") @Nullable String by,
      @JsonPropertyDescription("What that person wrote.") String note) {}

  /** One that is about to get its first incident. */
  public static CardRecord empty(@Nullable String uuid) {
    return new CardRecord(FORMAT, uuid, List.of(), List.of(), /* heldFor= */ null, List.of());
  }

  /** An object's name has no capitals. It gets no dot either, so that it is never a node's. */
  public static String nameOfCard(String uuid) {
    String name = uuid.toLowerCase(Locale.ROOT);
    return name.matches("[a-z0-9][-a-z0-9]{0,98}[a-z0-9]") ? name : "card-" + Text.hash(uuid);
  }

  public static String nameOfNode(String node) {
    return "node." + (node.length() <= 248 ? node : Text.hash(node));
  }

  public Incident latest() {
    return incidents.get(0);
  }

  public Optional<Incident> incident(@Nullable String id) {
    return incidents.stream().filter(each -> each.id().equals(id)).findFirst();
  }

  public boolean wellFormed() {
    return !incidents.isEmpty() && incidents.stream().allMatch(Incident::wellFormed);
  }

  /** Adds an incident, or its later state. One that is settled stays as it is. */
  public CardRecord with(Incident incident) {
    if (incident(incident.id())
        .filter(known -> known.settled() || !known.node().equals(incident.node()))
        .isPresent()) {
      return this;
    }
    List<Incident> all = new ArrayList<>(incidents);
    all.removeIf(each -> each.id().equals(incident.id()));
    all.add(0, incident);
    all.sort(Comparator.comparing(Incident::started).thenComparing(Incident::id).reversed());
    while (all.size() > MAX_INCIDENTS
        || (all.size() > 1 && all.toString().length() > MAX_INCIDENT_CHARACTERS)) {
      // A link that flaps must not push the faults out.
      Incident oldest = all.get(all.size() - 1);
      all.remove(
          all.stream()
              .filter(each -> each.link().isPresent() && each.end() != null)
              .reduce((newer, older) -> older)
              .orElse(oldest));
    }
    return withIncidents(all);
  }

  public CardRecord withIncidents(List<Incident> kept) {
    Set<String> ids = kept.stream().map(Incident::id).collect(toSet());
    return new CardRecord(
        version,
        uuid,
        List.copyOf(kept),
        shared.stream().filter(ids::contains).toList(),
        heldFor,
        inspections.stream().filter(each -> ids.contains(each.incident())).toList());
  }

  public CardRecord withShared(Collection<String> ids) {
    List<String> all = Stream.concat(shared.stream(), ids.stream()).distinct().toList();
    return new CardRecord(version, uuid, incidents, all, heldFor, inspections)
        .withIncidents(incidents);
  }

  public CardRecord withHold(@Nullable String incident) {
    return new CardRecord(version, uuid, incidents, shared, incident, inspections);
  }

  public CardRecord with(Inspection inspection) {
    if (inspections.stream().anyMatch(each -> each.incident().equals(inspection.incident()))) {
      return this;
    }
    List<Inspection> all = Stream.concat(Stream.of(inspection), inspections.stream()).toList();
    String stillHeldFor = inspection.incident().equals(heldFor) ? null : heldFor;
    return new CardRecord(version, uuid, incidents, shared, stillHeldFor, all)
        .withIncidents(incidents);
  }

  /** Adds what a saved copy has and this one lacks. */
  public CardRecord plus(CardRecord saved) {
    CardRecord sum = heldFor == null ? withHold(saved.heldFor) : this;
    for (Incident each : saved.incidents) {
      sum = each.settled() || incident(each.id()).isEmpty() ? sum.with(each) : sum;
    }
    for (Inspection each : saved.inspections) {
      sum = sum.with(each);
    }
    String held = sum.heldFor;
    boolean inspected = sum.inspections.stream().anyMatch(each -> each.incident().equals(held));
    return (inspected ? sum.withHold(null) : sum).withShared(saved.shared);
  }
}
