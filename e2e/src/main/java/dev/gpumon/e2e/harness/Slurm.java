package dev.gpumon.e2e.harness;

import dev.gpumon.e2e.standin.Hardware;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * Debian's slurmctld, slurmd and slurmrestd, with one node that works and two that are down. Only
 * for use inside e2e/node/sandbox.
 */
public final class Slurm {
  public static final String REST_ADDRESS = "127.0.0.1:6820";

  private final Programs programs;
  private final List<String> installed = List.of("e2e/node/with", Programs.tool("slurm"));

  public Slurm(Programs programs) {
    this.programs = programs;
    // slurmrestd refuses to run as root, and must be able to read this folder.
    Path dir = Path.of("/run/slurm");
    Path key = Disk.write(dir.resolve("jwt.key"), UUID.randomUUID().toString());
    programs.run("chmod", "600", key.toString());
    programs.run("mknod", dir + "/gpu0", "c", "1", "3");
    programs.run("mknod", dir + "/gpu1", "c", "1", "5");
    Disk.write(dir.resolve("gres.conf"), "Name=gpu File=" + dir + "/gpu[0-1]\n");
    programs.export(
        "SLURM_CONF",
        Disk.write(
                dir.resolve("slurm.conf"),
                """
                ClusterName=test
                SlurmctldHost=%2$s
                AuthType=auth/none
                CredType=cred/none
                AuthAltTypes=auth/jwt
                AuthAltParameters=jwt_key=%1$s/jwt.key
                StateSaveLocation=%1$s/state
                SlurmdSpoolDir=%1$s/spool
                ProctrackType=proctrack/linuxproc
                SelectType=select/cons_tres
                SelectTypeParameters=CR_CPU
                SlurmdParameters=config_overrides
                GresTypes=gpu
                NodeName=%2$s CPUs=4 Gres=gpu:2
                NodeName=cpu[1-2] NodeAddr=127.0.0.2 CPUs=4 State=DOWN
                PartitionName=main Nodes=ALL Default=YES
                """
                    .formatted(dir, Hardware.NODE))
            .toString());
    Stream.of("slurmctld", "slurmd")
        .forEach(
            daemon -> programs.start(daemon, Programs.concat(installed, List.of(daemon, "-D"))));
    programs.start(
        "slurmrestd",
        Programs.concat(
            installed,
            List.of(
                "setpriv",
                "--reuid=65534",
                "--regid=65534",
                "--clear-groups",
                "slurmrestd",
                "-a",
                "rest_auth/jwt",
                "-s",
                "v0.0.38",
                REST_ADDRESS)),
        Map.of("SLURM_JWT", "daemon"));
    Wait.until(
        "Slurm",
        () ->
            programs
                .attempt(Programs.concat(installed, List.of("sinfo")), "")
                .out()
                .contains("idle "));
  }

  public String run(String... command) {
    return programs.run(Programs.concat(installed, List.of(command)), "");
  }

  public void submit(String script, String... options) {
    run(
        Programs.concat(
                List.of("sbatch", "--output=/dev/null", "--wrap=" + script), List.of(options))
            .toArray(String[]::new));
  }

  /** The line that scontrol prints. */
  public String token(int seconds) {
    return run("scontrol", "token", "lifespan=" + seconds);
  }
}
