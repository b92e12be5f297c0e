package dev.gpumon.health.agent.checks;

import java.util.Collections;
import java.util.List;

/** What is usual among devices of one model. */
final class Majority {
  private Majority() {}

  /** The value that more than half of them have, or zero. */
  static int of(List<Integer> values) {
    for (int value : values) {
      if (2 * Collections.frequency(values, value) > values.size()) {
        return value;
      }
    }
    return 0;
  }
}
