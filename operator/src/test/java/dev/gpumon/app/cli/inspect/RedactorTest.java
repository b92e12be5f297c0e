package dev.gpumon.app.cli.inspect;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.base.kube.Kube;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** What gpumon bundle --redact hides, and what it keeps. */
class RedactorTest {
  @Test
  void namesGoFromFieldsKeysAndSentencesAndTheCausesStay() {
    JsonNode file =
        Kube.SERIALIZATION.unmarshal(
            """
            node: boreas
            aFieldOfTomorrow: falcon
            values: ["4711002"]
            interval: 5s
            labels: {acme.example/account: "123456789012", acme.example/project: osprey, nvidia.com/gpu.count: "8", nvidia.com/device-plugin.config: acme-prod}
            owner: user mallard in session-7.scope
            exemptions: [{name: heron, reason: Agreed with the kestrel team}]
            reason: HostProcess
            message: >-
              user mallard on boreas and in plover uses GPU-5d0c4e21-0000-4000-8000-000000000001, held by gone/wren-0;
              cannot reach store.acme.example:8428, 10.1.2.3 or fd00::7. Set spec.agent.nodeSelector, see /etc/containerd/config.toml.
            """,
            JsonNode.class);
    JsonNode redacted = Redactor.redact(Map.of("file", file), List.of("plover")).get("file");
    assertThat(redacted.toString())
        .doesNotContain(
            "boreas",
            "falcon",
            "acme",
            "osprey",
            "mallard",
            "heron",
            "kestrel",
            "plover",
            "5d0c",
            "wren",
            "10.1",
            "4711002",
            "123456789012",
            "fd00")
        .contains(
            "5s",
            "HostProcess",
            "\"nvidia.com/gpu.count\":\"8\"",
            "cannot reach",
            "spec.agent.nodeSelector",
            "/etc/containerd/config.toml",
            " on " + redacted.path("node").asText() + " and ");
  }
}
