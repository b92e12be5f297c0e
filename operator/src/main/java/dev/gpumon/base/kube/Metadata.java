package dev.gpumon.base.kube;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The metadata of an API object, for use in the records that {@link ApiJson} binds. Tenants can
 * make the labels and annotations of their objects large, so a cache should copy out what it needs,
 * and a reader that needs neither should use {@link Basic}.
 */
public record Metadata(
    String namespace,
    String name,
    String uid,
    String resourceVersion,
    long generation,
    @Nullable Instant creationTimestamp,
    @Nullable Instant deletionTimestamp,
    Map<String, String> labels,
    Map<String, String> annotations,
    List<Owner> ownerReferences) {

  /** The fields of the metadata whose size is fixed. */
  public record Basic(
      String namespace,
      String name,
      String uid,
      String resourceVersion,
      @Nullable Instant creationTimestamp,
      @Nullable Instant deletionTimestamp) {}

  /** An object of which only the metadata is read. */
  public record Only(Metadata metadata) {}

  /** An object of which only the name and the like are read. */
  public record OnlyBasic(Basic metadata) {}

  /** One of an object's owner references. */
  public record Owner(
      String apiVersion, String kind, String name, String uid, boolean controller) {}

  public Optional<Owner> controller() {
    return ownerReferences.stream().filter(Owner::controller).findFirst();
  }
}
