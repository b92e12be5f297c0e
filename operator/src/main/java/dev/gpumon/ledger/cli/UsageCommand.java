package dev.gpumon.ledger.cli;

import dev.gpumon.api.monitoring.UsageSpec;
import dev.gpumon.api.settings.Prices;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.kube.connection.KubeconfigOptions;
import dev.gpumon.base.terminal.Arguments;
import dev.gpumon.base.terminal.ExitCodes;
import dev.gpumon.base.terminal.Format;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.ledger.Grouping;
import dev.gpumon.ledger.Grouping.By;
import dev.gpumon.ledger.Statement;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.nio.file.Path;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.concurrent.Callable;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/**
 * {@code gpumon usage}: reads a period from clusters or from saved ledgers, and prints it with
 * {@link UsageListing}, {@link UsagePage} or {@link FocusListing}.
 */
@Command(
    name = "usage",
    description = {
      "Prints the GPU hours that each team held, used and left idle.",
      "The rows add up to the fleet's capacity. Days are in UTC. It exits with 3 if a cluster does"
          + " not answer, or if the period has ended and days or prices are missing."
    },
    footerHeading = "%nExamples:%n",
    footer = {
      "  gpumon usage --month last",
      "  gpumon usage --by workload -n research",
      "  gpumon usage --by label:project,pool --spread -o csv",
      "  gpumon usage --context frankfurt --context ohio --by cluster,team",
      "  gpumon usage --ledger ledger.json --from 2026-01-01 --by month",
      "  gpumon usage --price H100=2.90 -o html > gpus.html"
    })
public final class UsageCommand implements Callable<Integer> {

  @Mixin KubeconfigOptions kubeconfig = new KubeconfigOptions();

  @Option(
      names = "--context",
      paramLabel = "NAME",
      description = "As for kubectl. Repeat it for one bill of several clusters.")
  List<String> contexts = new ArrayList<>();

  @Option(
      names = "--ledger",
      paramLabel = "FILE",
      description =
          "Reads a saved ledger, and no cluster but those of --context. It may be repeated.")
  List<Path> files = new ArrayList<>();

  @Mixin PeriodOptions days = new PeriodOptions();

  @Option(
      names = "--by",
      split = ",",
      paramLabel = "WHAT",
      description =
          "team (default), namespace, workload, model, pool, cluster, day, week, month or"
              + " label:KEY; or several.")
  List<String> by = new ArrayList<>();

  @Option(
      names = {"-n", "--namespace"},
      paramLabel = "N",
      description =
          "Only this namespace. The right to view it is enough for this month and the last.")
  @Nullable String namespace;

  @Option(names = "--team", paramLabel = "TEAM", description = "Only this team.")
  @Nullable String team;

  @Option(
      names = "--price",
      paramLabel = "MODEL=N",
      description =
          "The price of an hour, in place of those that were in force. Give one for each model, or"
              + " MODEL@POOL=N for one pool.")
  List<String> prices = new ArrayList<>();

  @Option(
      names = "--spread",
      description =
          "Shares the unallocated cost among the rows by their allocated hours, and adds each row's"
              + " charge.")
  boolean spread;

  @Mixin
  Output output =
      new Output(Format.TABLE, Format.WIDE, Format.CSV, Format.JSON, Format.HTML, Format.FOCUS);

  @Override
  public Integer call() {
    LocalDate today = LocalDate.now(ZoneOffset.UTC);
    BillRequest request = request(today);
    List<Grouping> groups = groups();
    List<String> unanswered = new ArrayList<>();
    List<ClusterHours> clusters = read(request, groups, today, unanswered);
    UsageOutput printer =
        switch (output.format()) {
          case HTML -> new UsagePage(groups.get(0), request.selection());
          case FOCUS -> new FocusListing(request.selection(), ClusterHours.labelKeys(clusters));
          default -> new UsageListing(new Statement(groups, request.selection()));
        };
    Bill bill = Bill.of(request, clusters, unanswered, printer.statements());
    printer.print(output, bill);
    if (output.format() != Format.TABLE && output.format() != Format.WIDE) {
      bill.missing().forEach(output::warn);
    }
    boolean ended = request.period().last().isBefore(today);
    return !unanswered.isEmpty() || (ended && !bill.complete())
        ? ExitCodes.INCOMPLETE
        : ExitCodes.OK;
  }

  private BillRequest request(LocalDate today) {
    return new BillRequest(
        days.period(today),
        new Statement.Selection(
            namespace == null ? null : Arguments.namespace("--namespace", namespace), team),
        Prices.of("--price", prices.stream().map(UsageCommand::parsePrice).toList()),
        spread);
  }

  private List<Grouping> groups() {
    if (!by.isEmpty() && output.format() == Format.FOCUS) {
      throw new BadInputException("--by: -o focus has its own groupings, so leave this out");
    }
    List<Grouping> groups =
        by.isEmpty() ? Grouping.of(By.TEAM) : by.stream().map(Grouping::parse).distinct().toList();
    if (output.format() == Format.HTML && (groups.size() > 1 || !groups.get(0).namesOwner())) {
      throw new BadInputException(
          "--by: -o html takes one of team, namespace, workload and label:KEY");
    }
    return groups;
  }

  /** Adds a sentence to {@code unanswered} for each cluster that fails. If all do, it throws. */
  private List<ClusterHours> read(
      BillRequest request, List<Grouping> groups, LocalDate today, List<String> unanswered) {
    List<ClusterHours> all = new ArrayList<>();
    files.forEach(file -> all.add(ClusterHours.read(file, request.period())));
    boolean alone = files.size() + contexts.size() <= 1;
    var reader =
        new ClusterReader(
            request.period(), request.selection().namespace(), alone, tenantMayAsk(groups), today);
    if (files.isEmpty() && alone) {
      try (KubernetesClient client =
          kubeconfig.connect(contexts.isEmpty() ? null : contexts.get(0))) {
        return List.of(reader.read(client, "the cluster"));
      }
    }
    for (String context : new LinkedHashSet<>(contexts)) {
      try (KubernetesClient client = kubeconfig.connect(context)) {
        all.add(reader.read(client, context));
      } catch (KubernetesClientException | IllegalStateException e) {
        unanswered.add(
            Text.sentence("All hours of context " + context + " are missing: " + Text.cause(e)));
      }
    }
    if (all.isEmpty()) {
      throw new IllegalStateException(String.join(" ", unanswered));
    }
    return ClusterHours.distinct(all);
  }

  private boolean tenantMayAsk(List<Grouping> groups) {
    boolean byDays = groups.stream().anyMatch(each -> each.by() == By.DAY || each.by() == By.WEEK);
    return days.isMonth() && !byDays && !spread && output.format() != Format.FOCUS;
  }

  private static UsageSpec.Price parsePrice(String text) {
    int sign = text.lastIndexOf('=');
    if (sign < 0) {
      throw new BadInputException("--price: '" + text + "' is not like H100=2.90");
    }
    String card = text.substring(0, sign);
    return new UsageSpec.Price(
        StringUtils.substringBefore(card, '@').strip(),
        text.substring(sign + 1).strip(),
        card.contains("@") ? StringUtils.substringAfter(card, '@').strip() : null);
  }
}
