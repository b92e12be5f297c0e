package dev.gpumon.health.agent.checks;

import java.util.Collections;
import java.util.List;
import java.util.function.Function;

/** Finds what is usual among devices of one model. The checks of links compare a device with it. */
final class Majority {
  private Majority() {}

  /** Returns the value that more than half of the devices have, or zero if there is none. */
  static <T> int of(List<T> devices, Function<T, Integer> figure) {
    List<Integer> values = devices.stream().map(figure).toList();
    for (int value : values) {
      if (2 * Collections.frequency(values, value) > values.size()) {
        return value;
      }
    }
    return 0;
  }
}
