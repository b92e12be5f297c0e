package dev.gpumon.observability.query;

import java.util.List;
import java.util.function.UnaryOperator;

/**
 * A field of dcgm-exporter, and how to query it for a {@link GpuReading}. The exporter publishes
 * spikes and DCGM's placeholder values as if they were measurements. So each query first drops the
 * samples outside the possible range.
 *
 * @param names its names in different versions, without DCGM_FI_
 * @param limit the smallest value that is too large to be true
 * @param convert converts the remaining samples to our unit
 * @param perInstance whether each MIG instance has its own value, and not a copy of the card's
 */
record DcgmField(
    List<String> names, String limit, UnaryOperator<Query> convert, boolean perInstance) {
  static final String PREFIX = "DCGM_FI_";
  static final String ONLY_INSTANCES = "GPU_I_ID!=";

  static DcgmField ofCard(String name, String limit) {
    return new DcgmField(List.of(name), limit, UnaryOperator.identity(), false);
  }

  static DcgmField mebibytes(String name) {
    return new DcgmField(List.of(name), "1e7", value -> value.op("*", "2^20"), true);
  }

  /** A busy MIG instance can read a little over 1. */
  static DcgmField activity(String name) {
    return new DcgmField(List.of(name), "2", UnaryOperator.identity(), true);
  }

  static DcgmField megahertz(String name) {
    return ofCard(name, "1e5").then("*", "1e6");
  }

  /**
   * The rate of a counter. It uses a subquery with a long window, because the counter gets a new
   * series whenever its GPU goes to another pod, and it changes only twice a minute.
   */
  static DcgmField rate(String name, String limit) {
    return ofCard(name, limit).then(count -> count.subquery("4m", "30s").call("rate"));
  }

  DcgmField then(String operator, String number) {
    return then(value -> value.op(operator, number));
  }

  DcgmField then(UnaryOperator<Query> more) {
    return new DcgmField(names, limit, value -> more.apply(convert.apply(value)), perInstance);
  }

  DcgmField capped() {
    return then(value -> value.call("clamp_max", "1"));
  }

  /** Gives one series for each card, or for each MIG instance where those have their own values. */
  Query all(Scope scope) {
    return read(scope, UnaryOperator.identity());
  }

  Query ofInstances(Scope scope) {
    return read(scope, series -> series.not("GPU_I_ID", ""));
  }

  /**
   * A shared GPU may also have a series for each pod. The largest series is then the GPU's total.
   */
  private Query read(Scope scope, UnaryOperator<Selector> narrow) {
    Query possible =
        names.stream()
            .map(name -> narrow.apply(Selector.of(PREFIX + name)).now())
            .reduce(Query::or)
            .orElseThrow()
            .op(">=", "0")
            .op("<", limit)
            .max(perInstance ? Scope.DEVICE : "UUID");
    return convert.apply(scope.forRule() ? possible.subquery("2m", "30s").over("last") : possible);
  }
}
