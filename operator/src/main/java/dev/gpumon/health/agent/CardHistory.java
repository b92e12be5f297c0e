package dev.gpumon.health.agent;

import dev.gpumon.api.nodereport.HardwareHistory;
import dev.gpumon.api.nodereport.HardwareHistory.Card;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.gpu.GpuState;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The node's GPUs as they have been: where each sits, and its links at their best. For one thread.
 */
public final class CardHistory {
  private final String bootId;
  private final Map<String, Card> byUuid = new HashMap<>();
  private volatile List<Card> listed = List.of();

  CardHistory(String bootId) {
    this.bootId = bootId;
  }

  List<Card> listed() {
    return listed;
  }

  void restore(List<Card> stored) {
    for (Card card : stored) {
      Card ours = byUuid.get(card.uuid());
      if (ours == null && inSlot(card.pciAddress()).isEmpty()) {
        put(card);
      } else if (ours != null && ours.pciAddress().equals(card.pciAddress())) {
        put(
            new Card(
                ours.uuid(),
                ours.pciAddress(),
                ours.index(),
                bootId,
                Math.max(ours.pcieWidth(), card.pcieWidth()),
                Math.max(ours.nvLinks(), card.nvLinks()),
                card.narrowed()));
      }
    }
  }

  void see(List<GpuState> gpus) {
    for (GpuState state : gpus) {
      Gpu gpu = state.gpu();
      Card known = byUuid.get(gpu.uuid());
      if (known == null
          && listed.stream().noneMatch(card -> card.pciAddress().equals(gpu.pciAddress()))) {
        // A virtual machine may get its GPUs at other addresses in each boot.
        absent().stream().findFirst().ifPresent(card -> byUuid.remove(card.uuid()));
      }
      // In another slot, a card is wired anew.
      Card was =
          known != null && known.pciAddress().equals(gpu.pciAddress())
              ? known
              : new Card("", "", 0, "", 0, 0, false);
      put(
          new Card(
              gpu.uuid(),
              gpu.pciAddress(),
              gpu.index(),
              bootId,
              Math.max(was.pcieWidth(), (int) state.vitals().pcieWidth()),
              gpu.instances().isEmpty()
                  ? Math.max(was.nvLinks(), (int) state.vitals().linksUp())
                  : 0,
              was.narrowed()));
    }
  }

  public Card of(Gpu gpu) {
    return byUuid.getOrDefault(
        gpu.uuid(), new Card(gpu.uuid(), gpu.pciAddress(), gpu.index(), bootId, 0, 0, false));
  }

  /** The card that this boot has shown there. */
  public Optional<Card> inSlot(String pciAddress) {
    return listed.stream()
        .filter(card -> card.pciAddress().equals(pciAddress) && card.bootId().equals(bootId))
        .findFirst();
  }

  /** Those of earlier boots that this one has not shown. */
  List<Card> absent() {
    return listed.stream().filter(card -> !card.bootId().equals(bootId)).toList();
  }

  public void setNarrowed(Gpu gpu, boolean narrowed) {
    Card card = of(gpu);
    put(
        new Card(
            card.uuid(),
            card.pciAddress(),
            card.index(),
            card.bootId(),
            card.pcieWidth(),
            card.nvLinks(),
            narrowed));
  }

  /**
   * What the links are now becomes their best, and a card that is gone is not missed: of one card,
   * or with null of all.
   */
  void forget(@Nullable String uuid) {
    byUuid.replaceAll(
        (key, card) ->
            uuid == null || key.equals(uuid)
                ? new Card(key, card.pciAddress(), card.index(), card.bootId(), 0, 0, false)
                : card);
    byUuid
        .values()
        .removeIf(
            card -> (uuid == null || card.uuid().equals(uuid)) && !card.bootId().equals(bootId));
    list();
  }

  private void put(Card card) {
    if (!card.equals(byUuid.put(card.uuid(), card))) {
      // The card that was in this slot before has been taken out.
      byUuid
          .values()
          .removeIf(
              other ->
                  !card.pciAddress().isEmpty()
                      && !other.uuid().equals(card.uuid())
                      && other.pciAddress().equals(card.pciAddress()));
      list();
    }
  }

  private void list() {
    listed =
        byUuid.values().stream()
            .sorted(Comparator.comparing(Card::index).thenComparing(Card::uuid))
            .limit(HardwareHistory.MAX_DEVICES)
            .toList();
  }
}
