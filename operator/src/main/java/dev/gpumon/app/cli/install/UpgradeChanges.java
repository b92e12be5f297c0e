package dev.gpumon.app.cli.install;

import dev.gpumon.api.monitoring.GpuMonitoring;
import dev.gpumon.api.settings.AgentConfig;
import dev.gpumon.api.settings.InstallMode;
import dev.gpumon.api.settings.UsageSettings;
import dev.gpumon.app.cli.ReportedStatus;
import dev.gpumon.base.Build;
import dev.gpumon.base.Text;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.fleet.StoredGpuMonitoring;
import dev.gpumon.ledger.Retention;
import dev.gpumon.ledger.StoredLedger;
import dev.gpumon.reconcile.Result;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * What new values would do to an existing install and to its ledger, in sentences for gpumon plan.
 *
 * @param headline the changes that the user must read first
 * @param imageErrors why the new operator would not start with the image that the values pin
 */
record UpgradeChanges(List<String> headline, List<String> ledger, List<String> imageErrors) {
  /** Matches a tag that is one of our releases, such as 0.2.0 or v0.2.0-arm64. */
  private static final Pattern RELEASE_TAG =
      Pattern.compile("v?(" + Build.VERSION.split("\\.", 2)[0] + "\\.[0-9]+\\.[0-9]+)([^0-9].*)?");

  /** The chart and the resource are null where they are not installed. */
  static UpgradeChanges read(
      KubernetesClient client,
      @Nullable InstalledChart chart,
      @Nullable StoredGpuMonitoring resource,
      ChartValues wanted) {
    return new UpgradeChanges(
        chart == null ? List.of() : headline(chart.values(), wanted),
        ledger(
            client,
            resource,
            AgentConfig.of(GpuMonitoring.of(wanted.settings().written())).usage()),
        imageErrors(wanted.image(), chart, resource));
  }

  private static List<String> headline(ChartValues before, ChartValues after) {
    List<String> lines = new ArrayList<>();
    if (before.mode() != after.mode()) {
      String effect =
          after.mode() == InstallMode.Manage
              ? " gpumon then changes the exporter, writes to Nodes and raises alerts."
              : " gpumon then restores the exporter's earlier settings, and raises no alerts.";
      lines.add(change("The mode", before.mode(), after.mode()) + effect);
    } else if (before.nodeActions() != after.nodeActions()) {
      lines.add(change("nodeActions", before.nodeActions(), after.nodeActions()));
    }
    if (before.prevention().mode() != after.prevention().mode()) {
      lines.add(change("prevention.mode", before.prevention().mode(), after.prevention().mode()));
    }
    if (before.metricsAuth() && !after.metricsAuth()) {
      lines.add("metricsAuth is turned off: any pod may then read every namespace's processes.");
    }
    return lines;
  }

  private static String change(String setting, Object before, Object after) {
    return setting + " changes: " + before + " -> " + after + ".";
  }

  private static List<String> ledger(
      KubernetesClient client, @Nullable StoredGpuMonitoring resource, UsageSettings after) {
    NavigableMap<LocalDate, Boolean> days;
    try {
      days = new StoredLedger(client).index();
    } catch (KubernetesClientException e) {
      return switch (e.getCode()) {
        case 404 -> List.of();
        case 403 ->
            List.of(
                "You may not read the ledger, so this plan cannot say what would happen to it.");
        default -> throw e;
      };
    }
    if (days.isEmpty()) {
      return List.of();
    }
    List<String> lines = new ArrayList<>(describeStoredDays(days, after));
    Optional.ofNullable(resource)
        .flatMap(installed -> Result.of(installed::usage).known())
        .ifPresent(before -> lines.addAll(usageChanges(before, after)));
    return lines;
  }

  private static List<String> describeStoredDays(
      NavigableMap<LocalDate, Boolean> days, UsageSettings after) {
    String stored = "It has " + Cells.count(days.size(), "day") + ", from " + days.firstKey() + ".";
    if (!after.enabled()) {
      return List.of(
          stored + " They stay, but spec.usage.enabled is false, so no more hours are recorded.");
    }
    Retention retention = Retention.of(days, after.retentionDays());
    if (retention.surplus().isEmpty()) {
      return List.of(stored);
    }
    String whoDeletes =
        retention.needsAPerson()
            ? " None is deleted until you run gpumon ledger prune."
            : " The operator deletes what is over the limit when the next day closes.";
    return List.of(stored, retention.sentence() + whoDeletes);
  }

  private static List<String> usageChanges(UsageSettings before, UsageSettings after) {
    List<String> lines = new ArrayList<>();
    if (before.retentionDays() != after.retentionDays()) {
      lines.add(change("spec.usage.retentionDays", before.retentionDays(), after.retentionDays()));
    }
    billingChange("currency", List.of(before.currency()), List.of(after.currency()))
        .ifPresent(lines::add);
    billingChange("prices", prices(before), prices(after)).ifPresent(lines::add);
    billingChange("sharedNamespaces", before.sharedNamespaces(), after.sharedNamespaces())
        .ifPresent(lines::add);
    billingChange("teamLabel", List.of(before.teamLabel()), List.of(after.teamLabel()))
        .ifPresent(lines::add);
    return lines;
  }

  private static List<String> prices(UsageSettings usage) {
    return usage.prices().written().stream()
        .map(
            price ->
                price.model()
                    + (price.pool() == null ? "" : "@" + price.pool())
                    + "="
                    + price.perHour())
        .toList();
  }

  private static Optional<String> billingChange(
      String field, List<String> before, List<String> after) {
    if (before.equals(after)) {
      return Optional.empty();
    }
    return Optional.of(
        "spec.usage.%s changes, for all of today and for no earlier day: %s -> %s."
            .formatted(field, difference(before, after), difference(after, before)));
  }

  private static String difference(List<String> all, List<String> others) {
    return StringUtils.defaultIfEmpty(
        Text.some(all.stream().filter(each -> !others.contains(each)).toList()), "none");
  }

  private static List<String> imageErrors(
      ChartValues.Image image,
      @Nullable InstalledChart chart,
      @Nullable StoredGpuMonitoring resource) {
    boolean byDigest = !image.digest().isEmpty();
    String pin = byDigest ? image.digest() : image.tag();
    String release = releaseOf(pin, chart, resource).orElse(Build.VERSION);
    if (release.equals(Build.VERSION)) {
      return List.of();
    }
    return List.of(
        "%s is %s, which is gpumon %s, and does not fit the chart of %s. Remove it, or name an image of %s."
            .formatted(
                byDigest ? "image.digest" : "image.tag",
                pin,
                release,
                Build.VERSION,
                Build.VERSION));
  }

  /**
   * Returns the release of a pinned image. If that image runs now, the operator has reported its
   * release. Otherwise only a tag can tell.
   */
  private static Optional<String> releaseOf(
      String pin, @Nullable InstalledChart chart, @Nullable StoredGpuMonitoring resource) {
    boolean running = !pin.isEmpty() && chart != null && chart.runsImage(pin);
    String reported = running && resource != null ? ReportedStatus.of(resource).version() : null;
    if (reported != null) {
      return Optional.of(reported);
    }
    Matcher tag = RELEASE_TAG.matcher(pin);
    return tag.matches() ? Optional.of(tag.group(1)) : Optional.empty();
  }
}
