package dev.gpumon.app.cli;

import dev.gpumon.app.cli.daemon.AgentCommand;
import dev.gpumon.app.cli.daemon.OperatorCommand;
import dev.gpumon.app.cli.inspect.BundleCommand;
import dev.gpumon.app.cli.inspect.ScanCommand;
import dev.gpumon.app.cli.inspect.StatusCommand;
import dev.gpumon.app.cli.inspect.VersionCommand;
import dev.gpumon.app.cli.install.PlanCommand;
import dev.gpumon.app.cli.install.RenderCommand;
import dev.gpumon.app.cli.install.UninstallCommand;
import dev.gpumon.capacity.cli.CapacityCommand;
import dev.gpumon.capacity.cli.WhyCommand;
import dev.gpumon.exporter.cli.MetricsCommand;
import dev.gpumon.exporter.cli.ReleaseExporterCommand;
import dev.gpumon.forwarding.cli.ForwarderCommand;
import dev.gpumon.health.cli.ClearCommand;
import dev.gpumon.health.cli.HoldCommand;
import dev.gpumon.health.cli.NodesCommand;
import dev.gpumon.health.cli.ReleaseNodesCommand;
import dev.gpumon.health.cli.cards.CardCommand;
import dev.gpumon.health.cli.cards.CardsCommand;
import dev.gpumon.holders.cli.TopCommand;
import dev.gpumon.illegal.cli.ExemptionsCommand;
import dev.gpumon.illegal.cli.PsCommand;
import dev.gpumon.jobs.cli.JobCommand;
import dev.gpumon.jobs.cli.JobsCommand;
import dev.gpumon.ledger.cli.LedgerCommand;
import dev.gpumon.ledger.cli.UsageCommand;
import dev.gpumon.prevention.cli.AuditCommand;
import dev.gpumon.slurm.cli.SlurmCommand;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Help;
import picocli.CommandLine.Model.CommandSpec;

/** Every command, grouped by task as {@code gpumon --help} shows them. A new one is a line here. */
final class CommandGroups {
  private record Group(String heading, List<Class<?>> commands) {}

  private static final List<Group> GROUPS =
      List.of(
          new Group(
              "See how jobs do", List.of(JobsCommand.class, JobCommand.class, WhyCommand.class)),
          new Group(
              "See who uses the GPUs",
              List.of(
                  TopCommand.class,
                  CapacityCommand.class,
                  PsCommand.class,
                  UsageCommand.class,
                  ExemptionsCommand.class,
                  AuditCommand.class)),
          new Group(
              "Look after the nodes",
              List.of(
                  NodesCommand.class,
                  CardsCommand.class,
                  CardCommand.class,
                  ClearCommand.class,
                  HoldCommand.class)),
          new Group(
              "Troubleshoot",
              List.of(
                  StatusCommand.class,
                  VersionCommand.class,
                  BundleCommand.class,
                  ScanCommand.class)),
          new Group(
              "Install and maintain",
              List.of(
                  PlanCommand.class,
                  RenderCommand.class,
                  MetricsCommand.class,
                  LedgerCommand.class,
                  CompletionCommand.class)),
          new Group(
              "Remove",
              List.of(
                  UninstallCommand.class, ReleaseNodesCommand.class, ReleaseExporterCommand.class)),
          new Group(
              "Run as a service",
              List.of(
                  OperatorCommand.class,
                  AgentCommand.class,
                  SlurmCommand.class,
                  ForwarderCommand.class)));

  private CommandGroups() {}

  /** Adds the command that {@code word} names, else all. Building each costs time and memory. */
  static void addTo(CommandSpec parent, String word) {
    List<Class<?>> all = GROUPS.stream().flatMap(group -> group.commands().stream()).toList();
    List<Class<?>> named = all.stream().filter(command -> nameOf(command).equals(word)).toList();
    for (Class<?> command : named.isEmpty() ? all : named) {
      parent.addSubcommand(nameOf(command), CommandSpec.forAnnotatedObject(command));
    }
  }

  /** Returns the part of the help that lists the commands. */
  static String describe(Help help) {
    var text = new StringBuilder();
    for (Group group : GROUPS) {
      Map<String, Help> commands = new LinkedHashMap<>(help.subcommands());
      commands.keySet().retainAll(group.commands().stream().map(CommandGroups::nameOf).toList());
      text.append(help.createHeading("%n%s:%n", group.heading()));
      text.append(help.commandList(commands));
    }
    return text.toString();
  }

  private static String nameOf(Class<?> command) {
    return command.getAnnotation(Command.class).name();
  }
}
