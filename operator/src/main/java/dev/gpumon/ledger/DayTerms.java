package dev.gpumon.ledger;

import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.monitoring.UsageSpec;
import dev.gpumon.api.settings.UsageSettings;
import dev.gpumon.api.usage.UsageDay;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The cluster's name and the prices that {@link DaySum} stores with a day. */
record DayTerms(String cluster, String clusterId, String currency, List<UsageSpec.Price> prices) {

  /** A day that is {@code over} keeps the terms that it ended with. */
  static DayTerms of(
      @Nullable UsageDay stored,
      boolean over,
      UsageSettings settings,
      Map<String, NamespaceFacts> namespaces) {
    NamespaceFacts system = namespaces.get(NamespaceFacts.SYSTEM);
    String id = system == null ? "" : system.uid();
    String name = settings.cluster().isEmpty() ? id : settings.cluster();
    if (stored == null || !over) {
      return new DayTerms(name, id, settings.currency(), settings.prices().written());
    }
    UsageDay.Format2 named = stored.format2();
    return named == null
        ? new DayTerms(name, id, stored.currency(), stored.prices())
        : new DayTerms(named.cluster(), named.clusterId(), stored.currency(), stored.prices());
  }

  Set<String> pricedPools() {
    return prices.stream().flatMap(price -> Stream.ofNullable(price.pool())).collect(toSet());
  }
}
