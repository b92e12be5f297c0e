package dev.gpumon.node.kubelet;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.ExtensionRegistryLite;
import com.google.protobuf.WireFormat;
import dev.gpumon.proto.PodResourcesApi.Claim;
import dev.gpumon.proto.PodResourcesApi.ContainerEntry;
import dev.gpumon.proto.PodResourcesApi.Devices;
import dev.gpumon.proto.PodResourcesApi.ListReply;
import dev.gpumon.proto.PodResourcesApi.PodEntry;
import java.io.IOException;
import java.io.InputStream;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.BinaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Reads the kubelet's replies for {@link KubeletClient}, one entry at a time. A plugin that shares
 * out memory offers an id for each unit of it, tens of thousands on a node, and the kubelet sends
 * an entry for each. They would fill the agent's heap, so they are counted and not kept.
 */
final class KubeletReplies {
  /** Matches the ids of Volcano's memory and core units, and those of Alibaba's units. */
  private static final Pattern UNIT = Pattern.compile("(.+)-(memory|core|_)-[0-9]+");

  /** What the kubelet can hand out. */
  record Offered(
      Set<String> ids, Map<String, Integer> memoryUnits, Map<String, String> sampleIds) {}

  private interface FieldReader {
    /** Returns false to skip the field. */
    boolean read(int number) throws IOException;
  }

  private KubeletReplies() {}

  static Offered offered(InputStream reply) throws IOException {
    var offered = new Offered(new HashSet<>(), new HashMap<>(), new HashMap<>());
    CodedInputStream in = CodedInputStream.newInstance(reply);
    fields(
        in,
        number -> {
          Devices devices = number == 1 ? devices(in) : Devices.getDefaultInstance();
          for (String id : devices.getIdsList()) {
            Matcher unit = UNIT.matcher(id);
            if (!unit.matches()) {
              offered.ids().add(id);
              // The kubelet's order changes, and equal replies must give equal results.
              offered
                  .sampleIds()
                  .merge(devices.getResource(), id, BinaryOperator.minBy(String::compareTo));
            } else if (unit.group(2).equals("memory")) {
              offered.memoryUnits().merge(unit.group(1), 1, Integer::sum);
            }
          }
          return number == 1;
        });
    return offered;
  }

  static ListReply list(InputStream reply) throws IOException {
    var list = ListReply.newBuilder();
    CodedInputStream in = CodedInputStream.newInstance(reply);
    fields(
        in,
        number -> {
          if (number == ListReply.PODS_FIELD_NUMBER) {
            list.addPods(pod(in));
          }
          return number == ListReply.PODS_FIELD_NUMBER;
        });
    return list.build();
  }

  private static PodEntry.Builder pod(CodedInputStream in) throws IOException {
    var pod = PodEntry.newBuilder();
    message(
        in,
        number -> {
          switch (number) {
            case PodEntry.NAME_FIELD_NUMBER -> pod.setName(in.readString());
            case PodEntry.NAMESPACE_FIELD_NUMBER -> pod.setNamespace(in.readString());
            case PodEntry.CONTAINERS_FIELD_NUMBER -> pod.addContainers(container(in));
            default -> {
              return false;
            }
          }
          return true;
        });
    return pod;
  }

  private static ContainerEntry.Builder container(CodedInputStream in) throws IOException {
    var container = ContainerEntry.newBuilder();
    message(
        in,
        number -> {
          switch (number) {
            case ContainerEntry.NAME_FIELD_NUMBER -> container.setName(in.readString());
            case ContainerEntry.CLAIMS_FIELD_NUMBER ->
                container.addClaims(
                    in.readMessage(Claim.parser(), ExtensionRegistryLite.getEmptyRegistry()));
            case ContainerEntry.DEVICES_FIELD_NUMBER -> {
              Devices devices = devices(in);
              if (!devices.getIdsList().stream().allMatch(UNIT.asMatchPredicate())) {
                container.addDevices(devices);
              }
            }
            default -> {
              return false;
            }
          }
          return true;
        });
    return container;
  }

  private static Devices devices(CodedInputStream in) throws IOException {
    return in.readMessage(Devices.parser(), ExtensionRegistryLite.getEmptyRegistry());
  }

  private static void message(CodedInputStream in, FieldReader each) throws IOException {
    int outer = in.pushLimit(in.readRawVarint32());
    fields(in, each);
    in.popLimit(outer);
  }

  private static void fields(CodedInputStream in, FieldReader each) throws IOException {
    for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
      if (!each.read(WireFormat.getTagFieldNumber(tag))) {
        in.skipField(tag);
      }
    }
  }
}
