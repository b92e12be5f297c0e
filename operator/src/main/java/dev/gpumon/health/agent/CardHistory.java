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
 * Remembers the GPUs that the node has had: the PCI slot of each, and the most PCIe lanes and
 * NVLinks that it has had. The checks compare the present with it, and the node's report stores it.
 * Not thread-safe, except for {@link #notSeenInThisBoot}.
 */
public final class CardHistory {
  private final String bootId;
  private final Map<String, Card> byUuid = new HashMap<>();

  /** The cards in the report's order and within its limit. A check's thread reads this too. */
  private volatile List<Card> cards = List.of();

  CardHistory(String bootId) {
    this.bootId = bootId;
  }

  List<Card> cards() {
    return cards;
  }

  /** Adds what an earlier agent stored. Where the two disagree, what this agent saw wins. */
  void restore(List<Card> storedCards) {
    for (Card stored : storedCards) {
      Card seen = byUuid.get(stored.uuid());
      if (seen == null && inSlot(stored.pciAddress()).isEmpty()) {
        put(stored);
      } else if (seen != null && seen.pciAddress().equals(stored.pciAddress())) {
        put(
            new Card(
                seen.uuid(),
                seen.pciAddress(),
                seen.index(),
                bootId,
                Math.max(seen.pcieWidth(), stored.pcieWidth()),
                Math.max(seen.nvLinks(), stored.nvLinks()),
                stored.narrowed()));
      }
    }
  }

  /** Records the GPUs that a poll found. */
  void update(List<GpuState> gpus) {
    gpus.forEach(this::update);
  }

  private void update(GpuState state) {
    Gpu gpu = state.gpu();
    Card known = byUuid.get(gpu.uuid());
    boolean newSlot = cards.stream().noneMatch(card -> card.pciAddress().equals(gpu.pciAddress()));
    if (known == null && newSlot) {
      // A virtual machine may get other GPUs at other addresses in each boot. So a new card takes
      // the place of one that has not come back.
      notSeenInThisBoot().stream().findFirst().ifPresent(card -> byUuid.remove(card.uuid()));
    }
    // Another slot may be wired differently, so a card that has moved starts a new history.
    Card before =
        known != null && known.pciAddress().equals(gpu.pciAddress()) ? known : newCard(gpu);
    // A GPU under MIG does not use its NVLinks.
    int nvLinks =
        gpu.instances().isEmpty() ? Math.max(before.nvLinks(), (int) state.vitals().linksUp()) : 0;
    put(
        new Card(
            gpu.uuid(),
            gpu.pciAddress(),
            gpu.index(),
            bootId,
            Math.max(before.pcieWidth(), (int) state.vitals().pcieWidth()),
            nvLinks,
            before.narrowed()));
  }

  public Card of(Gpu gpu) {
    return byUuid.getOrDefault(gpu.uuid(), newCard(gpu));
  }

  /** Returns the card that was seen at this address since the node's last boot. */
  public Optional<Card> inSlot(String pciAddress) {
    return cards.stream()
        .filter(card -> card.pciAddress().equals(pciAddress) && isOfThisBoot(card))
        .findFirst();
  }

  /** Returns the cards that the node had only in earlier boots. */
  public List<Card> notSeenInThisBoot() {
    return cards.stream().filter(card -> !isOfThisBoot(card)).toList();
  }

  /** Records whether the GPU's PCIe link has failed its check. */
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
   * Accepts the present state as normal, after a repair. A card's links start a new history, and a
   * card that is gone is no longer expected.
   *
   * @param uuid the card, or null for all cards
   */
  void reset(@Nullable String uuid) {
    for (Card card : List.copyOf(byUuid.values())) {
      if (uuid != null && !uuid.equals(card.uuid())) {
        continue;
      }
      if (isOfThisBoot(card)) {
        byUuid.put(card.uuid(), newCard(card.uuid(), card.pciAddress(), card.index()));
      } else {
        byUuid.remove(card.uuid());
      }
    }
    updateList();
  }

  private boolean isOfThisBoot(Card card) {
    return card.bootId().equals(bootId);
  }

  private Card newCard(Gpu gpu) {
    return newCard(gpu.uuid(), gpu.pciAddress(), gpu.index());
  }

  private Card newCard(String uuid, String pciAddress, int index) {
    return new Card(
        uuid,
        pciAddress,
        index,
        bootId,
        /* pcieWidth= */ 0,
        /* nvLinks= */ 0,
        /* narrowed= */ false);
  }

  private void put(Card card) {
    if (card.equals(byUuid.put(card.uuid(), card))) {
      return;
    }
    if (!card.pciAddress().isEmpty()) {
      // Any other card that was in this slot has been taken out.
      byUuid
          .values()
          .removeIf(
              other ->
                  other.pciAddress().equals(card.pciAddress())
                      && !other.uuid().equals(card.uuid()));
    }
    updateList();
  }

  private void updateList() {
    cards =
        byUuid.values().stream()
            .sorted(Comparator.comparing(Card::index).thenComparing(Card::uuid))
            .limit(HardwareHistory.MAX_DEVICES)
            .toList();
  }
}
