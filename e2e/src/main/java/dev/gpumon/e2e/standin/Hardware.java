package dev.gpumon.e2e.standin;

/** The node that the stand-ins play. This class and the exporter use nothing but the JDK. */
public final class Hardware {
  public static final String NODE = "gpu-node-1";
  public static final int GPUS = 2;
  public static final int MEMORY_MIB = 81_920;

  private Hardware() {}

  public static String uuid(int gpu) {
    return "GPU-%08x-0000-4000-8000-00000000000%x".formatted(0xa100 + gpu, gpu);
  }

  /** The GPU of a UUID, with or without a replica's suffix. */
  public static int index(String id) {
    return Integer.parseInt(id.substring(4, 12), 16) - 0xa100;
  }
}
