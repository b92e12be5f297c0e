package dev.gpumon.health.agent.incidents;

import dev.gpumon.api.card.CardRecord;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** What the cluster has stored of this node's history, and whether the node is cordoned. */
public interface OwnCards {

  /** For an agent that runs outside a cluster. */
  OwnCards NONE =
      new OwnCards() {
        @Override
        public String node() {
          return "";
        }

        @Override
        public boolean cordoned() {
          return false;
        }

        @Override
        public Optional<List<CardRecord>> read(Set<String> uuids) {
          return Optional.empty();
        }
      };

  String node();

  boolean cordoned();

  /** The records of these cards and of the node itself. Empty while they are not known. */
  Optional<List<CardRecord>> read(Set<String> uuids);
}
