package dev.gpumon.slurm.collector;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.base.Text;
import dev.gpumon.base.metrics.Metric;
import dev.gpumon.base.metrics.Series;
import java.util.ArrayList;
import java.util.List;

/** The accounts' shares. Slurm lists each user of each account too, and those are not kept. */
final class Shares {
  private record Account(String name, boolean atTheTop, double effectiveUsage, double gpuUse) {}

  private final List<Account> accounts = new ArrayList<>();

  void add(JsonNode share) {
    String name = Text.printable(share.path("name").asText(), 100);
    if (!SlurmSyntax.states(share.path("type")).contains("USER") && !name.equals("root")) {
      accounts.add(
          new Account(
              name,
              share.path("parent").asText().equals("root"),
              SlurmSyntax.number(share.path("effective_usage")),
              share
                  .at("/tres/usage")
                  .valueStream()
                  .filter(use -> use.path("name").asText().equals("gres/gpu"))
                  .mapToDouble(use -> SlurmSyntax.number(use.path("value")))
                  .filter(Double::isFinite)
                  .sum()));
    }
  }

  /**
   * Slurm has no share of GPU use, so it is each account's use against that of those at the top.
   */
  void write(Series out) {
    double total = accounts.stream().filter(Account::atTheTop).mapToDouble(Account::gpuUse).sum();
    for (Account account : accounts) {
      List<String> name = List.of(account.name());
      out.set(Metric.SLURM_CPU_SHARE, name, account.effectiveUsage());
      out.set(Metric.SLURM_GPU_SHARE, name, total > 0 ? account.gpuUse() / total : Double.NaN);
    }
  }
}
