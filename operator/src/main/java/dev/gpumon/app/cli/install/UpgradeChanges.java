package dev.gpumon.app.cli.install;

import dev.gpumon.api.Names;
import dev.gpumon.api.settings.InstallMode;
import dev.gpumon.api.settings.UsageSettings;
import dev.gpumon.base.Build;
import dev.gpumon.base.Text;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.fleet.StoredGpuMonitoring;
import dev.gpumon.ledger.Retention;
import dev.gpumon.ledger.StoredLedger;
import dev.gpumon.reconcile.Result;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * What new values would do to an install and to its ledger, in sentences for gpumon plan.
 *
 * @param headline what must be read first
 * @param misfits why the new operator would not start
 */
record UpgradeChanges(List<String> headline, List<String> ledger, List<String> misfits) {
  /** A tag that is one of our versions, as 0.2.0 or v0.2.0-arm64 is. */
  private static final Pattern RELEASE =
      Pattern.compile("v?(" + Build.VERSION.split("\\.", 2)[0] + "\\.[0-9]+\\.[0-9]+)([^0-9].*)?");

  static UpgradeChanges read(
      KubernetesClient client,
      String namespace,
      @Nullable ChartValues before,
      @Nullable StoredGpuMonitoring resource,
      ChartValues after) {
    return new UpgradeChanges(
        before == null ? List.of() : headline(before, after),
        ledger(client, resource, UsageSettings.of(after.settings().written().usage())),
        misfits(client, namespace, resource, after));
  }

  private static List<String> headline(ChartValues before, ChartValues after) {
    List<String> lines = new ArrayList<>();
    if (before.mode() != after.mode()) {
      lines.add(
          "The mode changes: "
              + before.mode()
              + " -> "
              + after.mode()
              + ". "
              + (after.mode() == InstallMode.Manage
                  ? "gpumon then changes the exporter, writes to Nodes and raises alerts."
                  : "gpumon then gives the exporter back, and raises no alerts."));
    } else if (before.nodeActions() != after.nodeActions()) {
      lines.add(
          "nodeActions changes: " + before.nodeActions() + " -> " + after.nodeActions() + ".");
    }
    if (before.prevention() != after.prevention()) {
      lines.add(
          "prevention.mode changes: " + before.prevention() + " -> " + after.prevention() + ".");
    }
    if (before.metricsAuth() && !after.metricsAuth()) {
      lines.add("metricsAuth is turned off: any pod may then read every namespace's processes.");
    }
    return lines;
  }

  private static List<String> ledger(
      KubernetesClient client, @Nullable StoredGpuMonitoring resource, UsageSettings after) {
    NavigableMap<LocalDate, Boolean> days;
    try {
      days = new StoredLedger(client).index();
    } catch (KubernetesClientException e) {
      if (e.getCode() != 404 && e.getCode() != 403) {
        throw e;
      }
      return e.getCode() == 404
          ? List.of()
          : List.of("You may not read the ledger, so its fate is not known.");
    }
    if (days.isEmpty()) {
      return List.of();
    }
    List<String> lines = new ArrayList<>();
    lines.add(
        "It has "
            + Cells.count(days.size(), "day")
            + ", from "
            + days.firstKey()
            + "."
            + (after.enabled()
                ? ""
                : " They stay, but spec.usage.enabled is false, so no more hours are recorded."));
    Retention retention = Retention.of(days, after.retentionDays());
    if (after.enabled() && !retention.surplus().isEmpty()) {
      lines.add(
          retention.sentence()
              + (retention.needsAPerson()
                  ? " None is deleted until you run gpumon ledger prune."
                  : " The operator deletes that much by itself, when the next day closes."));
    }
    Optional.ofNullable(resource)
        .flatMap(each -> Result.of(each::usage).known())
        .ifPresent(before -> lines.addAll(terms(before, after)));
    return lines;
  }

  private static List<String> terms(UsageSettings before, UsageSettings after) {
    List<String> lines = new ArrayList<>();
    if (before.retentionDays() != after.retentionDays()) {
      lines.add(
          "spec.usage.retentionDays changes: "
              + before.retentionDays()
              + " -> "
              + after.retentionDays()
              + ".");
    }
    Map<String, Function<UsageSettings, List<String>>> terms =
        new TreeMap<>(
            Map.of(
                "teamLabel", usage -> List.of(usage.teamLabel()),
                "currency", usage -> List.of(usage.currency()),
                "sharedNamespaces", UsageSettings::sharedNamespaces,
                "prices",
                    usage ->
                        usage.prices().written().stream()
                            .map(price -> price.model() + "=" + price.perHour())
                            .toList()));
    terms.forEach(
        (name, term) -> {
          List<String> old = term.apply(before);
          List<String> next = term.apply(after);
          if (!old.equals(next)) {
            lines.add(
                "spec.usage."
                    + name
                    + " changes, for all of today and for no earlier day: "
                    + without(old, next)
                    + " -> "
                    + without(next, old)
                    + ".");
          }
        });
    return lines;
  }

  private static String without(List<String> all, List<String> others) {
    return StringUtils.defaultIfEmpty(
        Text.some(all.stream().filter(each -> !others.contains(each)).toList()), "none");
  }

  /** An image tells its release by its tag, or by being the one that runs. */
  private static List<String> misfits(
      KubernetesClient client,
      String namespace,
      @Nullable StoredGpuMonitoring resource,
      ChartValues values) {
    boolean byDigest = !values.imageDigest().isEmpty();
    String field = byDigest ? "image.digest" : "image.tag";
    String pin = byDigest ? values.imageDigest() : values.imageTag();
    Matcher named = RELEASE.matcher(pin);
    String release = named.matches() ? named.group(1) : Build.VERSION;
    if (!pin.isEmpty() && resource != null && isRunning(client, namespace, pin)) {
      release = resource.object().at("/status/version").asText(release);
    }
    return release.equals(Build.VERSION)
        ? List.of()
        : List.of(
            field
                + " is "
                + pin
                + ", which is gpumon "
                + release
                + ", and does not fit the chart of "
                + Build.VERSION
                + ". Remove it, or name an image of "
                + Build.VERSION
                + ".");
  }

  private static boolean isRunning(KubernetesClient client, String namespace, String tagOrDigest) {
    Deployment operator =
        client.apps().deployments().inNamespace(namespace).withName(Names.OPERATOR).get();
    return operator != null
        && operator
            .getSpec()
            .getTemplate()
            .getSpec()
            .getContainers()
            .get(0)
            .getImage()
            .matches(".*[:@]" + Pattern.quote(tagOrDigest) + "(@.*)?");
  }
}
