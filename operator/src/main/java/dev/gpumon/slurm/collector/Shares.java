package dev.gpumon.slurm.collector;

import dev.gpumon.base.Text;
import dev.gpumon.base.metrics.Metric;
import dev.gpumon.base.metrics.Series;
import dev.gpumon.slurm.collector.SlurmReplies.Share;
import java.util.ArrayList;
import java.util.List;

/**
 * Turns Slurm's fair shares into each account's share of the cluster's use, for the {@link
 * SchedulerPoller}. Slurm also lists each user of each account, and those are left out.
 */
final class Shares {
  /** {@code topLevel} means that the account is directly below the account root. */
  private record Account(String name, boolean topLevel, double effectiveUsage, double gpuUsage) {}

  private final List<Account> accounts = new ArrayList<>();

  void add(Share share) {
    String name = Text.printable(share.name(), 100);
    if (SlurmSyntax.states(share.type()).contains("USER") || name.equals("root")) {
      return;
    }
    double gpuUsage =
        share.tres().usage().stream()
            .filter(usage -> usage.name().equals("gres/gpu"))
            .mapToDouble(usage -> SlurmSyntax.number(usage.value()))
            .filter(Double::isFinite)
            .sum();
    accounts.add(
        new Account(
            name,
            share.parent().equals("root"),
            SlurmSyntax.number(share.effectiveUsage()),
            gpuUsage));
  }

  /**
   * Slurm has no figure for a share of the GPUs' use. We divide each account's use by that of all
   * top-level accounts, which includes the use of the accounts below them.
   */
  void write(Series out) {
    double total = accounts.stream().filter(Account::topLevel).mapToDouble(Account::gpuUsage).sum();
    for (Account account : accounts) {
      List<String> name = List.of(account.name());
      out.set(Metric.SLURM_CPU_SHARE, name, account.effectiveUsage());
      out.set(Metric.SLURM_GPU_SHARE, name, total > 0 ? account.gpuUsage() / total : Double.NaN);
    }
  }
}
