package dev.gpumon.node.proc;

import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.testing.Reference;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CgroupsTest {
  private static final String UID = "0a1b2c3d-1111-4222-8333-444455556666";
  private static final String ID = "c0ffee12".repeat(8);

  @Test
  void everyKnownShapeIsRead() throws IOException {
    List<Map<String, String>> rows = Reference.table("spec/cgroup-shapes.tsv");
    assertThat(rows)
        .hasSizeGreaterThan(40)
        .allSatisfy(
            row ->
                assertThat(summary(row.get("cgroup_content").replace("\\n", "\n")))
                    .as(row.get("name"))
                    .isEqualTo(
                        row.get("kind")
                            + " "
                            + row.get("pod_uid")
                            + " "
                            + row.get("container_or_job_id")));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          /custom-root/kubepods/pod$UID/$ID                                    | pod $UID $ID
          /a.slice/a-b-kubepods-pod$U_ID.slice/new-runtime-$ID.scope/container | pod $UID $ID
          /kubepods/pod$UID                                                    | pod $UID -
          /kubepods/something-new/$ID                                          | container-id-only - $ID
          /kubepods.slice/something-new                                        | unknown - -
          /batch.slice/docker-$ID.scope/init.scope                             | docker - $ID
          /hpc.slice/n1_slurmstepd.scope/job_77/step_0/user/task_3             | slurm - 77
          /user.slice/user-7.slice/user@7.service/slurmstepd.scope/job_77      | host - -
          /system.slice/job_77                                                 | host - -
          """)
  void shapesBeyondTheKnownOnesFollowTheSameRules(String path, String expected) {
    assertThat(summary("0::" + fill(path))).isEqualTo(fill(expected));
  }

  @Property(seed = "1")
  void aPodIsFoundBelowAnyParentsAndAboveAnyChildren(
      @ForAll("segments") String above,
      @ForAll("segments") String below,
      @ForAll boolean systemd,
      @ForAll boolean hybrid) {
    String pod =
        fill(systemd ? "/kubepods-burstable-pod$U_ID.slice/crio-$ID.scope" : "/pod$UID/$ID");
    String content =
        hybrid
            ? "0::/system.slice/containerd.service\n4:memory:" + above + pod + below
            : "0::" + above + pod + below;
    assertThat(summary(content)).isEqualTo(fill("pod $UID $ID"));
  }

  @Property(seed = "2")
  void noTextIsTakenForAPodOrBreaksTheParser(@ForAll String text) {
    CgroupPlacement placement = Cgroups.parse("0::/" + text + ".service\n" + text);
    assertThat(placement.pods()).isEmpty();
    assertThat(String.valueOf(placement.unit())).doesNotContainPattern("\\p{Cc}");
  }

  @Provide
  Arbitrary<String> segments() {
    return Arbitraries.of(
            "/..",
            "/kubelet.slice",
            "/system.slice",
            "/k3s.service",
            "/init",
            "/docker",
            "/" + "ab".repeat(32),
            "/user.slice",
            "/a b")
        .list()
        .ofMaxSize(5)
        .map(parts -> String.join("", parts));
  }

  private static String fill(String text) {
    return text.replace("$UID", UID).replace("$U_ID", UID.replace('-', '_')).replace("$ID", ID);
  }

  /** Kind, pod and container or job, as the reference table has them. */
  private static String summary(String content) {
    CgroupPlacement placement = Cgroups.parse(content);
    if (!placement.pods().isEmpty()) {
      CgroupPlacement.PodGroup pod = placement.pods().get(0);
      String rest = pod.uid() + " " + requireNonNullElse(pod.containerId(), "-");
      return placement.slurmJob() == null
          ? "pod " + rest
          : "pod+slurm " + rest + ";" + placement.slurmJob();
    }
    if (placement.slurmJob() != null) {
      return "slurm - " + placement.slurmJob();
    }
    if (placement.container() != null) {
      return requireNonNullElse(placement.container().runtime(), "container-id-only")
          + " - "
          + placement.container().id();
    }
    return placement.named() ? "host - -" : "unknown - -";
  }
}
